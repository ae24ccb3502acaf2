image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret with a key for each of the tokens below, each of at least 16 characters.
tokenSecret: ""
# The role of each token, by its name: read, lease or admin.
tokens:
  admin: admin

# dredge.yaml. The chart sets listen, state and tokens, and adds the Service's names to allowed-hosts.
# It becomes a ConfigMap, so write a secret as "${NAME}", and give NAME through env or envFrom.
config:
  tables: []
  budgets:
    threads: 2
    memory: 1GiB
  log-format: json

env: []
envFrom: []

# The limit covers budgets.memory, 64 MiB for each job, the service itself and the commands of its HTTP interface.
resources:
  requests: {cpu: 500m, memory: 2Gi}
  limits: {memory: 2Gi}

# SQLite needs a block device, not NFS. The volume outlives the release, and an upgrade cannot change these.
state:
  size: 5Gi
  storageClass: ""
  existingClaim: ""

# The volume for work that exceeds the memory budget.
spill:
  emptyDir: {}

service:
  type: ClusterIP
  port: 8417
  annotations: {}
clusterDomain: cluster.local

serviceAccount:
  # An existing one. Default: the chart makes its own, with these annotations.
  name: ""
  annotations: {}

# For the Prometheus operator.
serviceMonitor:
  enabled: false
  # One of tokens; read is enough.
  token: ""
  interval: 1m
  labels: {}

# For a lake on a volume. Kubernetes may give all its files to fsGroup, so make that the lake's own group.
volumes: []
volumeMounts: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
