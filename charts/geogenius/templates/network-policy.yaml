{{- if (.Values.networkPolicy).enabled }}
{{- $name := include "geogenius.name" . }}
{{- $policy := .Values.networkPolicy }}
{{- $allowAll := list dict }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" (list . "operator") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "geogenius.selector" (list . "operator") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  # The probes need no rule, because a NetworkPolicy never blocks the pod's own node.
  ingress:
    - ports: [{port: metrics}]
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  egress: {{ $policy.operatorEgress | default $allowAll | toJson }}
{{- range $namespace := include "geogenius.existingNamespaces" . | fromJsonArray }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-import
  namespace: {{ $namespace | quote }}
  labels: {{- include "geogenius.labels" (list $ "import") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: geogenius, app.kubernetes.io/component: import}
  policyTypes: [Ingress, Egress]
  egress: {{ $policy.jobsEgress | default $allowAll | toJson }}
{{- end }}
{{- if not .Values.database.existingSecret }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "geogenius.databaseSecret" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" (list . "postgis") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "geogenius.selector" (list . "postgis") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: postgresql}]
  # Its init container needs the Kubernetes API, as the operator does.
  egress: {{ $policy.operatorEgress | default $allowAll | toJson }}
{{- end }}
{{- end }}
