{{- if (.Values.serviceMonitor).enabled }}
{{- $name := include "geogenius.name" . }}
{{- $component := list . "operator" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" $component | nindent 4 }}
spec:
  selector: {{- include "geogenius.selector" $component | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.extendedLabels" (append $component .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "geogenius.selector" $component | nindent 6 }}
  endpoints:
    - port: metrics
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
