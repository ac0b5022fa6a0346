# The image of the operator and of its import Jobs. Required: docs/helm.md says how to build it.
image: ""
imagePullPolicy: IfNotPresent
# For every pod, as [{name: SECRET}].
imagePullSecrets: []

# Namespaces to watch besides the release's own. Each needs a copy of the database Secret.
watchNamespaces: []

# The name under which the database records this operator's runs and publications.
# The default is unique to the namespace, and survives a reinstall.
installation: ""

# Further imports wait in a queue.
maxConcurrentImports: 2

crds:
  # Turn off for a second installation in one cluster. Uninstalling never removes them.
  install: true

database:
  # A Secret whose key `uri` holds a PostgreSQL URL. With none, the chart runs the database below.
  existingSecret: ""
  schema: geogenius
  # One PostGIS pod, with no replica and no backup.
  evaluation:
    # The Dockerfile's `postgis` target. Required without existingSecret.
    image: ""
    storage: 10Gi
    # The cluster's default class if empty.
    storageClassName: ""
    resources:
      requests: {cpu: 100m, memory: 512Mi}

operator:
  logLevel: INFO
  resources:
    requests: {cpu: 20m, memory: 128Mi}
    limits: {memory: 256Mi}
  # Further variables, such as a notifier's settings, as in a container's `env`.
  env: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# Import Jobs.
jobs:
  # What a GeoRelease gets for each key that its spec.job leaves out.
  defaults:
    resources:
      requests: {cpu: 250m, memory: 1Gi}
      limits: {cpu: "2", memory: 2Gi}
    deadlineSeconds: 14400
    startDeadlineSeconds: 600
    disruptionRetries: 2
  # How long a Job and its logs stay once its outcome is recorded.
  keepSucceededSeconds: 3600
  keepFailedSeconds: 86400
  # A PersistentVolumeClaim that keeps downloads between imports. Namespaces that lack it go without.
  cacheClaim: ""
  # A Secret whose key `netrc` holds the credentials for downloads.
  netrcSecret: ""
  # A ConfigMap whose key `ca.crt` holds every certificate authority that downloads trust.
  caBundleConfigMap: ""
  # Further variables, such as HTTPS_PROXY, as in a container's `env`.
  env: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""

# For every pod. Where the platform assigns ids, as OpenShift does, set the three to null.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
