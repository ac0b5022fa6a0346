{{- $name := include "geogenius.name" . }}
{{- $component := list . "operator" }}
{{- $operator := .Values.operator }}
{{- $tls := include "geogenius.databaseTls" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" $component | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 1 $operator }}
  # In a rolling update, replicas with different values would replace each other's pending Jobs.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "geogenius.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "geogenius.extendedLabels" (append $component $operator.podLabels) | nindent 8 }}
      annotations: {{ $operator.podAnnotations | default dict | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
      securityContext: {{ .Values.podSecurityContext | default dict | toJson }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "initContainers" }}
      {{- with get $operator $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "geogenius.image" . | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          command: [python, -m, geogenius_operator]
          env:
            - {name: GEOGENIUS_LOG_FORMAT, value: json}
            # For `kubectl exec ... -- geogenius`. Unlike a variable, the file follows changes of the Secret.
            - {name: GEOGENIUS_DATABASE_URL_FILE, value: /etc/geogenius/database/url}
            - {name: GEOGENIUS_COMMAND_PREFIX, value: "kubectl exec -n {{ .Release.Namespace }} deploy/{{ $name }} --"}
            {{- /* Server-side apply rejects duplicate names, so omit the variables that operator.env sets. */}}
            {{- $customNames := list }}
            {{- range $operator.env }}{{ $customNames = append $customNames .name }}{{ end }}
            {{- range append ($tls.env | default list) (dict "name" "GEOGENIUS_SCHEMA" "value" .Values.database.schema) }}
            {{- if not (has .name $customNames) }}
            - {{ toJson . }}
            {{- end }}
            {{- end }}
            {{- range $operator.env }}
            - {{ toJson . }}
            {{- end }}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: GEOGENIUS_OPERATOR_SETTINGS
              # `$$` keeps Kubernetes from expanding a `$(VARIABLE)` that is meant for the Jobs.
              value: {{ include "geogenius.settings" . | fromYaml | toJson | replace "$" "$$" | quote }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          resources: {{ $operator.resources | default dict | toJson }}
          securityContext: {{ include "geogenius.containerSecurityContext" . }}
          volumeMounts:
            - {name: database-url, mountPath: /etc/geogenius/database, readOnly: true}
            {{- range concat ($tls.volumeMounts | default list) ($operator.extraVolumeMounts | default list) }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: database-url
          secret:
            secretName: {{ include "geogenius.databaseSecret" . | quote }}
            items: [{key: {{ include "geogenius.databaseSecretKey" . | quote }}, path: url}]
            # The operator must start without the user's Secret, to report that it is missing.
            optional: {{ not (empty .Values.database.existingSecret) }}
        {{- range concat ($tls.volumes | default list) ($operator.extraVolumes | default list) }}
        - {{ toJson . }}
        {{- end }}
