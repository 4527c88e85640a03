# What the demo's Shoots stand on: a profile, a project with credentials, two seeds and their extension.
apiVersion: v1
kind: Namespace
metadata: {name: garden}
---
apiVersion: v1
kind: Namespace
metadata: {name: gardener-system-seed-lease}
---
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: local}
spec:
  type: local
  regions:
  - name: local
  kubernetes:
    versions:
    - {version: 1.34.3}
    - {version: 1.34.1, classification: deprecated}
  machineTypes:
  - {name: local, cpu: "4", gpu: "0", memory: 16Gi}
  machineImages:
  - name: local
    versions:
    - {version: 1.0.0}
    - {version: 1.1.0, classification: preview}
---
apiVersion: v1
kind: Namespace
metadata:
  name: garden-local
  labels: {gardener.cloud/role: project, project.gardener.cloud/name: local}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: {name: local}
spec:
  namespace: garden-local
  owner: {apiGroup: rbac.authorization.k8s.io, kind: User, name: admin}
---
apiVersion: v1
kind: Secret
metadata: {namespace: garden-local, name: local}
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata: {namespace: garden-local, name: local}
provider: {type: local}
credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden-local, name: local}
---
# A real landscape gets these three roles from Gardener's installation. Without them, members could do nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "gardener.cloud:system:project-member"}
rules:
- apiGroups: [core.gardener.cloud, security.gardener.cloud]
  resources: [shoots, secretbindings, credentialsbindings, plants]
  verbs: ["*"]
- apiGroups: [core.gardener.cloud]
  resources: [shoots/adminkubeconfig]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets, configmaps, events]
  verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "gardener.cloud:system:project-viewer"}
rules:
- apiGroups: [core.gardener.cloud, security.gardener.cloud]
  resources: [shoots, secretbindings, credentialsbindings, plants]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "gardener.cloud:system:project-serviceaccountmanager"}
rules:
- apiGroups: [""]
  resources: [serviceaccounts, serviceaccounts/token]
  verbs: ["*"]
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata: {name: provider-local}
spec:
  resources:
  - {kind: BackupBucket, type: local}
  - {kind: BackupEntry, type: local}
  - {kind: ControlPlane, type: local}
  - {kind: DNSRecord, type: local}
  - {kind: Infrastructure, type: local}
  - {kind: Network, type: local}
  - {kind: OperatingSystemConfig, type: local}
  - {kind: Worker, type: local}
  - {kind: Network, type: calico}
  - {kind: Network, type: cilium}
---
# The seeds' credentials for backups and DNS.
apiVersion: v1
kind: Secret
metadata: {namespace: garden, name: local}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Seed
metadata: {name: local}
spec:
  provider: {type: local, region: local}
  backup:
    provider: local
    credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: local}
  dns:
    internal:
      type: local
      domain: internal.sandbox.invalid
      credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: local}
status:
  kubernetesVersion: 1.34.3
  allocatable: {shoots: "50"}
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerInstallation
metadata: {name: provider-local}
spec:
  registrationRef: {name: provider-local}
  seedRef: {name: local}
status:
  conditions:
  - {type: Valid, status: "True", reason: Simulated, message: Simulated}
  - {type: Installed, status: "True", reason: Simulated, message: Simulated}
  - {type: Healthy, status: "True", reason: Simulated, message: Simulated}
  - {type: Progressing, status: "False", reason: Simulated, message: Simulated}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Seed
metadata: {name: local-2}
spec:
  provider: {type: local, region: local}
  backup:
    provider: local
    credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: local}
  dns:
    internal:
      type: local
      domain: internal.sandbox.invalid
      credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: local}
status:
  kubernetesVersion: 1.34.3
  allocatable: {shoots: "50"}
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerInstallation
metadata: {name: provider-local-2}
spec:
  registrationRef: {name: provider-local}
  seedRef: {name: local-2}
status:
  conditions:
  - {type: Valid, status: "True", reason: Simulated, message: Simulated}
  - {type: Installed, status: "True", reason: Simulated, message: Simulated}
  - {type: Healthy, status: "True", reason: Simulated, message: Simulated}
  - {type: Progressing, status: "False", reason: Simulated, message: Simulated}
