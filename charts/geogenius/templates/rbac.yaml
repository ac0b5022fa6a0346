{{/* The operator's rules for each namespace that it watches. */}}
{{- define "geogenius.watchRules" -}}
- apiGroups: [geogenius.io]
  resources: [georeleases, geopublications]
  verbs: [get, list, watch]
- apiGroups: [geogenius.io]
  resources: [georeleases/status, geopublications/status]
  verbs: [update]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
# Only Events report why a volume does not mount, or why a quota rejects a pod.
- apiGroups: [""]
  resources: [events]
  verbs: [list, create]
{{- with .Values.jobs.cacheClaim }}
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  resourceNames: [{{ quote . }}]
  verbs: [get]
{{- end }}
{{- end }}

{{- $name := include "geogenius.name" . }}
{{- $labels := include "geogenius.labels" (list . "operator") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  {{- with (.Values.operator.serviceAccount).annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- range $namespace := include "geogenius.existingNamespaces" . | fromJsonArray }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels: {{- $labels | nindent 4 }}
rules:
  {{- include "geogenius.watchRules" $ | nindent 2 }}
  {{- if eq $namespace $.Release.Namespace }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "geogenius.databaseSecret" $ | quote }}]
    verbs: [get]
  # The default installation name contains the namespace's uid.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ quote $namespace }}]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- if ($.Values.jobs.serviceAccount).create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "geogenius.jobServiceAccount" $ | quote }}
  namespace: {{ $namespace | quote }}
  labels: {{- include "geogenius.labels" (list $ "import") | nindent 4 }}
  {{- with $.Values.jobs.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
{{- end }}
{{- if .Values.watchAllNamespaces }}
{{- $clusterRole := printf "%s:%s:operator" $name .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterRole }}
  labels: {{- $labels | nindent 4 }}
rules:
  {{- include "geogenius.watchRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterRole }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterRole }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
