# docs/guides/install.md explains these, and examples/ has a file for each topology.

# What Espalier does. Its rights follow from this, by rights.yaml.

# Refuses every write. Without it, callers can hibernate, move and otherwise act on Shoots, with their own tokens.
readOnly: true
# Controllers that only report what they would write, and controllers that act.
shadow: []
controllers: []
# The API's writes that need rights of Espalier's own: scale-mcm, deploy-mcm, backups, kubermatic-status, rollouts.
apiWrites: []
# Rendering fails if one of the above needs a grant that is off. A grant allows only the verbs that they need.
grants:
  secrets: false
  # Also gives the readiness of backups, its metrics, and a backup's age in describe.
  # Without it, shootstate-finalizer in the group garden waits, so no ShootState gets or loses the finalizer of a move.
  shootStates: false

# Keeps each version of a backup: see docs/guides/backups.md. The store's credentials go into `env`.
history:
  url: ""
  recipients: []
  # Secrets in the release's namespace, each with the key `key`. Saving needs none of them.
  identitySecret: ""
  signingKeySecret: ""
  verifyKeySecret: ""

workerType: ""
workerName: ""
# The configuration file: see docs/reference/configuration.md.
config: {}
extraArgs: []

# Where it works. A kubeconfigSecret is in the release's namespace, and has the key `kubeconfig`.

garden:
  # Empty: the garden is the pod's own cluster.
  kubeconfigSecret: ""
  # For Espalier's Leases. Empty: the name of the release's namespace.
  namespace: ""
# Each is {name, kubeconfigSecret}. Without a Secret, the seed is the pod's own cluster.
seeds: []
# Also takes seeds from the Secrets labelled espalier.dev/seed. Espalier can then read every Secret in the release's
# namespace.
seedSecrets: false
# Also takes seeds from KKP's Seeds in this namespace of the garden, usually `kubermatic`. It needs grants.secrets.
# Espalier can then read every Secret there, and uses KKP's own kubeconfigs: it is administrator of each seed.
kubermaticSeeds: ""
# Also admits a caller to a KKP Cluster if its seed grants the right, as KKP does for a project's members.
kubermaticRights: false
# Shows a KKP Cluster's machines in describe. It needs grants.secrets, for the Secrets named viewer-kubeconfig.
kubermaticMachines: false
# Releases that run different controllers for the same seed or garden need different prefixes.
leasePrefix: espalier

rbac:
  # `garden` or `seed`: renders only the ServiceAccount and its rights, for a cluster that the pod does not run in.
  only: ""
  # Who gets the rights. Empty: the release's ServiceAccount.
  subjects: []
  # Further rules for the ClusterRoles, such as for a kind that an extension's status.resources names.
  extraRules:
    garden: []
    seed: []

# The pods.

image:
  # No image is published. Build docker/Dockerfile, and push it to a registry of yours.
  repository: espalier
  # Empty: the chart's appVersion.
  tag: ""
  pullSecrets: []
tls:
  # false serves plain HTTP, for a mesh that adds TLS.
  enabled: true
  # A Secret of type kubernetes.io/tls. Empty: <release>-tls.
  secretName: ""
replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
env: []
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []

# For the Prometheus operator.

serviceMonitor:
  enabled: false
  labels: {}
  # How Prometheus verifies the pods' certificate: `ca` and `serverName`.
  tlsConfig: {}
prometheusRule:
  # The rules cover every release that a Prometheus scrapes, so one release needs them.
  enabled: false
  labels: {}
# Scrapes /v1/fleet-metrics, and adds its alert rules and its Grafana dashboard: see docs/guides/fleet-metrics.md.
fleetMetrics:
  enabled: false
  # A Secret in the release's namespace, with a token of the garden under the key `token`.
  tokenSecret: ""
