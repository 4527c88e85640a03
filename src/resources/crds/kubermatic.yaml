apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: seeds.kubermatic.k8c.io
spec:
  group: kubermatic.k8c.io
  names:
    kind: Seed
    plural: seeds
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A cluster that hosts the control planes of KKP Clusters.
        properties:
          status:
            properties:
              clusters:
                description: How many Clusters the Seed hosts.
                format: int32
                type: integer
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
              phase:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Seed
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
  name: kubermaticconfigurations.kubermatic.k8c.io
spec:
  group: kubermatic.k8c.io
  names:
    kind: KubermaticConfiguration
    plural: kubermaticconfigurations
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.kubermaticVersion
      name: Version
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: The settings of a KKP installation.
        properties:
          status:
            properties:
              kubermaticEdition:
                type: string
              kubermaticVersion:
                description: The running version of KKP, such as v2.31.0.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Configuration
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
  name: resourcequotas.kubermatic.k8c.io
spec:
  group: kubermatic.k8c.io
  names:
    kind: ResourceQuota
    plural: resourcequotas
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.subject.name
      name: Subject
      type: string
    - jsonPath: .status.globalUsage.cpu
      name: CPU used
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: The limits and the usage of one KKP project.
        properties:
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: ResourceQuota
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
  name: userprojectbindings.kubermatic.k8c.io
spec:
  group: kubermatic.k8c.io
  names:
    kind: UserProjectBinding
    plural: userprojectbindings
  scope: Cluster
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Makes a user a member of a KKP project.
        properties:
          spec:
            properties:
              group:
                description: The role, such as owners.
                type: string
              projectID:
                type: string
              userEmail:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: UserProjectBinding
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
