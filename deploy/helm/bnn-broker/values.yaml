image:
  # Build the Dockerfile and push it where your cluster can pull it.
  repository: bnn-broker
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The settings file, as text: --set-file config=deploy/examples/ztf.toml
# It goes into a ConfigMap, so it must hold no password.
config: ""

# An existing Secret whose keys are BROKER_ variables. It must have BROKER_STORE__POSTGRES.
secret: bnn-broker

# BROKER_ variables that are not secret, such as BROKER_KAFKA__BOOTSTRAP. They override `config`.
env: {}

# Each role is a Deployment. A pod runs the role's workers for every survey, each a process that
# can use one core and up to 500 MB. Workers beyond a topic's partitions stay idle.
roles:
  ingest:
    replicas: 1
    resources:
      requests: {cpu: 500m, memory: 768Mi}
      limits: {memory: 1536Mi}
  classify:
    replicas: 2
    resources:
      requests: {cpu: "1", memory: 1Gi}
      limits: {memory: 2Gi}

service:
  type: ClusterIP
  port: 8000

# For the Prometheus Operator. Without it, pods carry the usual prometheus.io annotations.
podMonitor:
  enabled: false
  labels: {}

# For model folders, schema folders and TLS certificates.
volumes: []
volumeMounts: []

nodeSelector: {}
tolerations: []
affinity: {}
