{{- if (.Values.podDisruptionBudget).enabled }}
{{- $component := list . "operator" }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "geogenius.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" $component | nindent 4 }}
spec:
  # With minAvailable, a single replica would block every drain of its node.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "geogenius.selector" $component | nindent 6 }}
{{- end }}
