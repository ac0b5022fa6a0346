{{- /* Extends the built-in view and edit roles to GeoReleases and GeoPublications. */}}
{{- if dig "install" true (.Values.userRoles | default dict) }}
{{- range $role, $verbs := dict "view" "[get, list, watch]" "edit" "[create, update, patch, delete, deletecollection]" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  # Unique to the Helm release, so that several installations can each own their roles.
  name: {{ printf "%s:%s:%s" (include "geogenius.name" $) $.Release.Namespace $role | quote }}
  labels:
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
    {{- include "geogenius.labels" (list $ "operator") | nindent 4 }}
rules:
  - apiGroups: [geogenius.io]
    resources: [georeleases, geopublications]
    verbs: {{ $verbs }}
{{- end }}
{{- end }}
