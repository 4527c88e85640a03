apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinedeployments.machine.sapcloud.io
spec:
  group: machine.sapcloud.io
  names:
    kind: MachineDeployment
    plural: machinedeployments
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Up-to-date
      type: integer
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The machines of one worker pool in one zone.
        properties:
          spec:
            properties:
              replicas:
                description: How many machines there should be.
                format: int32
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              availableReplicas:
                format: int32
                type: integer
              failedMachines:
                items:
                  properties:
                    lastOperation:
                      properties:
                        description:
                          description: After a failure, the provider's own message.
                          type: string
                        errorCode:
                          type: string
                        state:
                          type: string
                        type:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              readyReplicas:
                format: int32
                type: integer
              replicas:
                description: How many machines there are.
                format: int32
                type: integer
              updatedReplicas:
                format: int32
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: MachineDeployment
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinesets.machine.sapcloud.io
spec:
  group: machine.sapcloud.io
  names:
    kind: MachineSet
    plural: machinesets
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The machines of one revision of a MachineDeployment.
        properties:
          spec:
            properties:
              replicas:
                description: How many machines there should be.
                format: int32
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: MachineSet
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machines.machine.sapcloud.io
spec:
  group: machine.sapcloud.io
  names:
    kind: Machine
    plural: machines
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.currentStatus.phase
      name: Phase
      type: string
    - jsonPath: .metadata.labels.node
      name: Node
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One virtual machine.
        properties:
          spec:
            properties:
              providerID:
                description: The cloud's name for the machine, once it exists there.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              currentStatus:
                properties:
                  phase:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              lastOperation:
                properties:
                  description:
                    description: After a failure, the provider's own message.
                    type: string
                  errorCode:
                    type: string
                  state:
                    type: string
                  type:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              node:
                description: Set by old releases of MCM; newer ones use the label `node`.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Machine
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineclasses.machine.sapcloud.io
spec:
  group: machine.sapcloud.io
  names:
    kind: MachineClass
    plural: machineclasses
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .provider
      name: Provider
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcds.druid.gardener.cloud
spec:
  group: druid.gardener.cloud
  names:
    kind: Etcd
    plural: etcds
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdopstasks.druid.gardener.cloud
spec:
  group: druid.gardener.cloud
  names:
    kind: EtcdOpsTask
    plural: etcdopstasks
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          # etcd-druid makes tasks without these fields, and then crashes on them unless the CRD has filled them in.
          spec:
            properties:
              config:
                properties:
                  onDemandSnapshot:
                    properties:
                      timeoutSecondsDelta: {default: 60, format: int32, type: integer}
                      timeoutSecondsFull: {default: 900, format: int32, type: integer}
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              ttlSecondsAfterFinished: {default: 3600, format: int32, type: integer}
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdcopybackupstasks.druid.gardener.cloud
spec:
  group: druid.gardener.cloud
  names:
    kind: EtcdCopyBackupsTask
    plural: etcdcopybackupstasks
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.kubermatic.k8c.io
spec:
  group: kubermatic.k8c.io
  names:
    kind: Cluster
    plural: clusters
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.humanReadableName
      name: Title
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions.ClusterInitialized.status
      name: Initialized
      type: string
    - jsonPath: .spec.pause
      name: Paused
      type: boolean
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A user's Kubernetes cluster.
        properties:
          spec:
            properties:
              cloud:
                properties:
                  providerName:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              clusterNetwork:
                properties:
                  konnectivityEnabled:
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              humanReadableName:
                type: string
              pause:
                description: Stops every controller from reconciling the Cluster.
                type: boolean
              version:
                description: Of Kubernetes.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              conditions:
                additionalProperties:
                  properties:
                    kubermaticVersion:
                      description: "On a Cluster: the KKP version that the condition holds for."
                      type: string
                    lastHeartbeatTime:
                      description: When the condition last changed in any way.
                      nullable: true
                      type: string
                    lastTransitionTime:
                      description: When the status last flipped.
                      nullable: true
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              extendedHealth:
                additionalProperties:
                  type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              namespaceName:
                description: The control plane's namespace on the seed.
                type: string
              phase:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Cluster
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backupbuckets.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: BackupBucket
    plural: backupbuckets
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: Cluster
    plural: clusters
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backupentries.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: BackupEntry
    plural: backupentries
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: containerruntimes.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: ContainerRuntime
    plural: containerruntimes
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controlplanes.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: ControlPlane
    plural: controlplanes
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dnsrecords.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: DNSRecord
    plural: dnsrecords
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: extensions.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: Extension
    plural: extensions
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: infrastructures.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: Infrastructure
    plural: infrastructures
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: networks.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: Network
    plural: networks
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: operatingsystemconfigs.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: OperatingSystemConfig
    plural: operatingsystemconfigs
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: selfhostedshootexposures.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: SelfHostedShootExposure
    plural: selfhostedshootexposures
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workers.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: Worker
    plural: workers
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.lastOperation.type
      name: Operation
      type: string
    - jsonPath: .status.lastOperation.state
      name: State
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The worker pools of one Shoot, as a request to its provider.
        properties:
          spec:
            properties:
              class:
                description: "`shoot` or empty for the Worker of a Shoot."
                type: string
              type:
                description: The provider that answers for this Worker.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              lastOperation:
                nullable: true
                properties:
                  progress:
                    description: In percent.
                    format: int32
                    type: integer
                  state:
                    type: string
                  type:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                format: int64
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Worker
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdbackupconfigs.kubermatic.k8c.io
spec:
  group: kubermatic.k8c.io
  names:
    kind: EtcdBackupConfig
    plural: etcdbackupconfigs
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Asks for backups of a KKP Cluster's etcd, and records those that are kept.
        title: EtcdBackupConfig
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
