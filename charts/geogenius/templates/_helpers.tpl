{{/*
Any optional value may be missing: Helm removes a key whose value is empty, and `helm upgrade --reuse-values`
applies no defaults of the new chart. `(.Values.a).b` is nil if `a` is missing.
*/}}

{{/* The name is truncated to leave room for a suffix and a StatefulSet's revision hash. */}}
{{- define "geogenius.name" -}}
{{- contains "geogenius" .Release.Name | ternary .Release.Name (print .Release.Name "-geogenius") | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* Takes (list $ COMPONENT), as does geogenius.labels. */}}
{{- define "geogenius.selector" -}}
app.kubernetes.io/name: geogenius
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "geogenius.labels" -}}
{{- $root := first . -}}
{{- $labels := dict "app.kubernetes.io/version" $root.Chart.AppVersion "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- merge (include "geogenius.selector" . | fromYaml) $labels ($root.Values.commonLabels | default dict) | toYaml -}}
{{- end }}

{{/* The labels of `geogenius.labels`, merged over LABELS. Takes (list $ COMPONENT LABELS). */}}
{{- define "geogenius.extendedLabels" -}}
{{- $component := initial . -}}
{{- merge (include "geogenius.selector" $component | fromYaml) (last . | default dict) (include "geogenius.labels" $component | fromYaml) | toYaml -}}
{{- end }}

{{- define "geogenius.image" -}}
{{- required "Set `image` to an image built from the project's Dockerfile. docs/helm.md says how to build and push one." .Values.image -}}
{{- end }}

{{- define "geogenius.databaseSecret" -}}
{{- .Values.database.existingSecret | default (print (include "geogenius.name" .) "-postgis") -}}
{{- end }}

{{- define "geogenius.databaseSecretKey" -}}
{{- and .Values.database.existingSecret .Values.database.existingSecretKey | default "uri" -}}
{{- end }}

{{- define "geogenius.jobServiceAccount" -}}
{{- $account := .Values.jobs.serviceAccount | default dict -}}
{{- $account.name | default (empty $account.create | ternary "" (print (include "geogenius.name" .) "-import")) -}}
{{- end }}

{{/* The namespace of the Helm release and those of watchNamespaces, as a JSON list. */}}
{{- define "geogenius.namespaces" -}}
{{- prepend (.Values.watchNamespaces | default list) .Release.Namespace | uniq | toJson -}}
{{- end }}

{{/*
`geogenius.namespaces` without those that an upgrade finds deleted, in which creating an object would fail.
Without a cluster, as under `helm template`, `lookup` does not find the release's own namespace either.
*/}}
{{- define "geogenius.existingNamespaces" -}}
{{- $canLookUp := and .Release.IsUpgrade .Values.watchNamespaces (lookup "v1" "Namespace" "" .Release.Namespace) -}}
{{- $names := list -}}
{{- range include "geogenius.namespaces" . | fromJsonArray -}}
{{- if or (not $canLookUp) (lookup "v1" "Namespace" "" . | dig "status" "phase" "" | eq "Active") -}}
{{- $names = append $names . -}}
{{- end -}}
{{- end -}}
{{- toJson $names -}}
{{- end }}

{{- define "geogenius.containerSecurityContext" -}}
{"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}}
{{- end }}
