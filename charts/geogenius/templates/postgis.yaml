{{- if not .Values.database.existingSecret }}
{{- $name := include "geogenius.databaseSecret" . }}
{{- $component := list . "postgis" }}
{{- $database := .Values.database.evaluation | default dict }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" $component | nindent 4 }}
spec:
  selector: {{- include "geogenius.selector" $component | nindent 4 }}
  ports:
    - {name: postgresql, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" $component | nindent 4 }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- include "geogenius.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "geogenius.selector" $component | fromYaml) (.Values.commonLabels | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
      securityContext: {{ .Values.podSecurityContext | default dict | toJson }}
      initContainers:
        # Creates the Secret instead of Helm, so that rendering is deterministic and an uninstall keeps the Secret.
        - name: password
          image: {{ include "geogenius.image" . | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          command: [python, -m, geogenius_operator.evaluation_secret, {{ quote .Release.Namespace }}, {{ $name }}]
          resources: {{ $database.resources | default dict | toJson }}
          securityContext: {{ include "geogenius.containerSecurityContext" . }}
          volumeMounts:
            - {name: api-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      containers:
        - name: postgis
          image: {{ required "Set `database.existingSecret`, or set `database.evaluation.image` to an image built from the Dockerfile's postgis target. docs/helm.md says how." $database.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          command:
            - bash
            - -c
            - |
              {{- .Files.Get "files/start-postgis.sh" | replace "$" "$$" | nindent 14 }}
          env:
            - {name: PGDATA, value: /data/postgresql}
            - {name: PGHOST, value: /tmp}
            - {name: PGUSER, value: geogenius}
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ $name }}, key: password}
          ports:
            - {name: postgresql, containerPort: 5432}
          startupProbe:
            exec: {command: [pg_isready]}
            periodSeconds: 1
            failureThreshold: 1800
          readinessProbe:
            exec: {command: [pg_isready]}
            timeoutSeconds: 5
          resources: {{ $database.resources | default dict | toJson }}
          securityContext: {{ include "geogenius.containerSecurityContext" . }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
        - name: api-token
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $database.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $database.storage }}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" $component | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" $component | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "geogenius.labels" $component | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
