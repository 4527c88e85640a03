apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shoots.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: Shoot
    plural: shoots
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.seedName
      name: Seed
      type: string
    - jsonPath: .spec.kubernetes.version
      name: Version
      type: string
    - jsonPath: .spec.hibernation.enabled
      name: Hibernate
      type: boolean
    - jsonPath: .status.hibernated
      name: Hibernated
      type: boolean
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
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A user's Kubernetes cluster.
        properties:
          spec:
            properties:
              cloudProfile:
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              cloudProfileName:
                description: The older way to name a CloudProfile.
                type: string
              credentialsBindingName:
                type: string
              dns:
                properties:
                  domain:
                    type: string
                  providers:
                    items:
                      properties:
                        credentialsRef:
                          properties:
                            kind:
                              type: string
                            name:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        primary:
                          type: boolean
                        secretName:
                          type: string
                        type:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              exposureClassName:
                type: string
              extensions:
                items:
                  properties:
                    disabled:
                      type: boolean
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              hibernation:
                properties:
                  enabled:
                    description: Whether the Shoot should be asleep.
                    type: boolean
                  schedules:
                    items:
                      properties:
                        end:
                          description: When to wake up.
                          nullable: true
                          type: string
                        location:
                          description: An IANA time zone; UTC if empty.
                          type: string
                        start:
                          description: When to hibernate, in cron's syntax.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubernetes:
                properties:
                  kubeAPIServer:
                    properties:
                      admissionPlugins:
                        items:
                          properties:
                            kubeconfigSecretName:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      auditConfig:
                        properties:
                          auditPolicy:
                            properties:
                              configMapRef:
                                properties:
                                  name:
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      structuredAuthentication:
                        properties:
                          configMapName:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      structuredAuthorization:
                        properties:
                          configMapName:
                            type: string
                          kubeconfigs:
                            items:
                              properties:
                                secretName:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    nullable: true
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maintenance:
                properties:
                  autoUpdate:
                    nullable: true
                    properties:
                      kubernetesVersion:
                        type: boolean
                      machineImageVersion:
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  timeWindow:
                    properties:
                      begin:
                        description: Such as `220000+0100`.
                        type: string
                      end:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              networking:
                description: Any block of which only the type matters.
                properties:
                  type:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              provider:
                properties:
                  type:
                    type: string
                  workers:
                    description: The worker pools. A Shoot with none is workerless.
                    items:
                      properties:
                        cri:
                          properties:
                            containerRuntimes:
                              items:
                                properties:
                                  type:
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            name:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        kubernetes:
                          description: Without a version, the pool follows the control plane.
                          properties:
                            version:
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        machine:
                          properties:
                            architecture:
                              nullable: true
                              type: string
                            image:
                              properties:
                                name:
                                  type: string
                                version:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          type: string
                        updateStrategy:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              region:
                type: string
              resources:
                items:
                  properties:
                    resourceRef:
                      properties:
                        kind:
                          type: string
                        name:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              secretBindingName:
                type: string
              seedName:
                description: The seed that should host the control plane.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              conditions:
                items:
                  description: >-
                    A condition or constraint without its text, since there are several for each
                    Shoot of the fleet.
                  properties:
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              constraints:
                items:
                  description: >-
                    A condition or constraint without its text, since there are several for each
                    Shoot of the fleet.
                  properties:
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              gardener:
                description: The program that last acted on an object.
                properties:
                  version:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              hibernated:
                description: Whether the Shoot is asleep.
                type: boolean
              lastErrors:
                items:
                  properties:
                    codes:
                      items:
                        type: string
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              lastHibernationTriggerTime:
                format: date-time
                nullable: true
                type: string
              lastMaintenance:
                nullable: true
                properties:
                  state:
                    type: string
                  triggeredTime:
                    format: date-time
                    nullable: true
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
              seedName:
                description: The seed that hosts the control plane now.
                type: string
              technicalID:
                description: The control plane's namespace on the seed.
                type: string
              uid:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Shoot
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
  name: seeds.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: Seed
    plural: seeds
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provider.type
      name: Provider
      type: string
    - jsonPath: .spec.provider.region
      name: Region
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A cluster that hosts the control planes of Shoots.
        properties:
          spec:
            description: A view of an object's member, with Gardener's hash of the whole member.
            properties:
              backup:
                nullable: true
                properties:
                  provider:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              dns:
                properties:
                  defaults:
                    items:
                      properties:
                        domain:
                          type: string
                        type:
                          description: The DNS provider.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  internal:
                    nullable: true
                    properties:
                      domain:
                        type: string
                      type:
                        description: The DNS provider.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  provider:
                    description: Any block of which only the type matters.
                    properties:
                      type:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              extensions:
                items:
                  properties:
                    disabled:
                      type: boolean
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              provider:
                properties:
                  region:
                    type: string
                  type:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resources:
                items:
                  properties:
                    resourceRef:
                      properties:
                        kind:
                          type: string
                        name:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              allocatable:
                description: Quantities by resource.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              clientCertificateExpirationTimestamp:
                format: date-time
                nullable: true
                type: string
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              gardener:
                description: The program that last acted on an object.
                properties:
                  version:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubernetesVersion:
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
  name: shootstates.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: ShootState
    plural: shootstates
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.annotations.gardener\.cloud/timestamp
      name: Saved
      type: date
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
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
  name: managedseedsets.seedmanagement.gardener.cloud
spec:
  group: seedmanagement.gardener.cloud
  names:
    kind: ManagedSeedSet
    plural: managedseedsets
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Wanted
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Asks for a number of seeds that are made from the same templates.
        properties:
          spec:
            properties:
              replicas:
                format: int32
                minimum: 0
                type: integer
              selector:
                description: The labels by which the replicas are found.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              shootTemplate:
                description: The template of each replica's Shoot.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              template:
                description: The template of each replica's ManagedSeed.
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
  name: managedseeds.seedmanagement.gardener.cloud
spec:
  group: seedmanagement.gardener.cloud
  names:
    kind: ManagedSeed
    plural: managedseeds
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.shoot.name
      name: Shoot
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
  name: cloudprofiles.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: CloudProfile
    plural: cloudprofiles
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The versions, images and machine types that Shoots may use.
        properties:
          spec:
            properties:
              kubernetes:
                properties:
                  versions:
                    items:
                      description: >-
                        One version of Kubernetes or of a machine image. Only an image's has the fields
                        from `architectures` on.
                      properties:
                        architectures:
                          items:
                            type: string
                          type: array
                        capabilityFlavors:
                          items:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        classification:
                          nullable: true
                          type: string
                        cri:
                          items:
                            properties:
                              containerRuntimes:
                                items:
                                  properties:
                                    type:
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              name:
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        expirationDate:
                          format: date-time
                          nullable: true
                          type: string
                        inPlaceUpdates:
                          properties:
                            minVersionForUpdate:
                              type: string
                            supported:
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        kubeletVersionConstraint:
                          nullable: true
                          type: string
                        lifecycle:
                          description: Replaces `classification` and `expirationDate`.
                          items:
                            properties:
                              classification:
                                type: string
                              startTime:
                                format: date-time
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              machineCapabilities:
                items:
                  properties:
                    name:
                      type: string
                    values:
                      items:
                        type: string
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              machineImages:
                items:
                  properties:
                    name:
                      type: string
                    updateStrategy:
                      description: "`patch`, `minor`, or by default `major`."
                      type: string
                    versions:
                      items:
                        description: >-
                          One version of Kubernetes or of a machine image. Only an image's has the fields
                          from `architectures` on.
                        properties:
                          architectures:
                            items:
                              type: string
                            type: array
                          capabilityFlavors:
                            items:
                              additionalProperties:
                                items:
                                  type: string
                                type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          classification:
                            nullable: true
                            type: string
                          cri:
                            items:
                              properties:
                                containerRuntimes:
                                  items:
                                    properties:
                                      type:
                                        type: string
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: array
                                name:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          expirationDate:
                            format: date-time
                            nullable: true
                            type: string
                          inPlaceUpdates:
                            properties:
                              minVersionForUpdate:
                                type: string
                              supported:
                                type: boolean
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          kubeletVersionConstraint:
                            nullable: true
                            type: string
                          lifecycle:
                            description: Replaces `classification` and `expirationDate`.
                            items:
                              properties:
                                classification:
                                  type: string
                                startTime:
                                  format: date-time
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          version:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              machineTypes:
                items:
                  properties:
                    capabilities:
                      additionalProperties:
                        items:
                          type: string
                        type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: CloudProfile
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
  name: namespacedcloudprofiles.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: NamespacedCloudProfile
    plural: namespacedcloudprofiles
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.parent.name
      name: Parent
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A project's extension of a CloudProfile, which may postpone expiry dates.
        properties:
          spec:
            properties:
              kubernetes:
                description: The versions that it adds or whose dates it overrides.
                properties:
                  versions:
                    items:
                      description: >-
                        One version of Kubernetes or of a machine image. Only an image's has the fields
                        from `architectures` on.
                      properties:
                        architectures:
                          items:
                            type: string
                          type: array
                        capabilityFlavors:
                          items:
                            additionalProperties:
                              items:
                                type: string
                              type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        classification:
                          nullable: true
                          type: string
                        cri:
                          items:
                            properties:
                              containerRuntimes:
                                items:
                                  properties:
                                    type:
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              name:
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        expirationDate:
                          format: date-time
                          nullable: true
                          type: string
                        inPlaceUpdates:
                          properties:
                            minVersionForUpdate:
                              type: string
                            supported:
                              type: boolean
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        kubeletVersionConstraint:
                          nullable: true
                          type: string
                        lifecycle:
                          description: Replaces `classification` and `expirationDate`.
                          items:
                            properties:
                              classification:
                                type: string
                              startTime:
                                format: date-time
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        version:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              machineImages:
                items:
                  properties:
                    name:
                      type: string
                    updateStrategy:
                      description: "`patch`, `minor`, or by default `major`."
                      type: string
                    versions:
                      items:
                        description: >-
                          One version of Kubernetes or of a machine image. Only an image's has the fields
                          from `architectures` on.
                        properties:
                          architectures:
                            items:
                              type: string
                            type: array
                          capabilityFlavors:
                            items:
                              additionalProperties:
                                items:
                                  type: string
                                type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          classification:
                            nullable: true
                            type: string
                          cri:
                            items:
                              properties:
                                containerRuntimes:
                                  items:
                                    properties:
                                      type:
                                        type: string
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: array
                                name:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          expirationDate:
                            format: date-time
                            nullable: true
                            type: string
                          inPlaceUpdates:
                            properties:
                              minVersionForUpdate:
                                type: string
                              supported:
                                type: boolean
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          kubeletVersionConstraint:
                            nullable: true
                            type: string
                          lifecycle:
                            description: Replaces `classification` and `expirationDate`.
                            items:
                              properties:
                                classification:
                                  type: string
                                startTime:
                                  format: date-time
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          version:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              parent:
                description: One object's mention of another.
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              cloudProfileSpec:
                properties:
                  kubernetes:
                    properties:
                      versions:
                        items:
                          description: >-
                            One version of Kubernetes or of a machine image. Only an image's has the fields
                            from `architectures` on.
                          properties:
                            architectures:
                              items:
                                type: string
                              type: array
                            capabilityFlavors:
                              items:
                                additionalProperties:
                                  items:
                                    type: string
                                  type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            classification:
                              nullable: true
                              type: string
                            cri:
                              items:
                                properties:
                                  containerRuntimes:
                                    items:
                                      properties:
                                        type:
                                          type: string
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  name:
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            expirationDate:
                              format: date-time
                              nullable: true
                              type: string
                            inPlaceUpdates:
                              properties:
                                minVersionForUpdate:
                                  type: string
                                supported:
                                  type: boolean
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            kubeletVersionConstraint:
                              nullable: true
                              type: string
                            lifecycle:
                              description: Replaces `classification` and `expirationDate`.
                              items:
                                properties:
                                  classification:
                                    type: string
                                  startTime:
                                    format: date-time
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            version:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  machineCapabilities:
                    items:
                      properties:
                        name:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  machineImages:
                    items:
                      properties:
                        name:
                          type: string
                        updateStrategy:
                          description: "`patch`, `minor`, or by default `major`."
                          type: string
                        versions:
                          items:
                            description: >-
                              One version of Kubernetes or of a machine image. Only an image's has the fields
                              from `architectures` on.
                            properties:
                              architectures:
                                items:
                                  type: string
                                type: array
                              capabilityFlavors:
                                items:
                                  additionalProperties:
                                    items:
                                      type: string
                                    type: array
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              classification:
                                nullable: true
                                type: string
                              cri:
                                items:
                                  properties:
                                    containerRuntimes:
                                      items:
                                        properties:
                                          type:
                                            type: string
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      type: array
                                    name:
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              expirationDate:
                                format: date-time
                                nullable: true
                                type: string
                              inPlaceUpdates:
                                properties:
                                  minVersionForUpdate:
                                    type: string
                                  supported:
                                    type: boolean
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              kubeletVersionConstraint:
                                nullable: true
                                type: string
                              lifecycle:
                                description: Replaces `classification` and `expirationDate`.
                                items:
                                  properties:
                                    classification:
                                      type: string
                                    startTime:
                                      format: date-time
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              version:
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  machineTypes:
                    items:
                      properties:
                        capabilities:
                          additionalProperties:
                            items:
                              type: string
                            type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                format: int64
                nullable: true
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: NamespacedCloudProfile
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
  name: projects.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: Project
    plural: projects
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.namespace
      name: Namespace
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A group of users and the namespace that holds their Shoots.
        properties:
          spec:
            properties:
              members:
                items:
                  properties:
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      description: Of a ServiceAccount only.
                      type: string
                    role:
                      type: string
                    roles:
                      description: Beyond `role`.
                      items:
                        type: string
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              namespace:
                type: string
              owner:
                nullable: true
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    description: Of a ServiceAccount only.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              lastActivityTimestamp:
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                format: int64
                type: integer
              phase:
                type: string
              staleAutoDeleteTimestamp:
                format: date-time
                nullable: true
                type: string
              staleSinceTimestamp:
                format: date-time
                nullable: true
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Project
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
  name: bastions.operations.gardener.cloud
spec:
  group: operations.gardener.cloud
  names:
    kind: Bastion
    plural: bastions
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
        properties:
          spec:
            properties:
              seedName:
                type: string
              shootRef:
                properties:
                  name:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              expirationTimestamp:
                format: date-time
                nullable: true
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Bastion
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
  name: exposureclasses.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: ExposureClass
    plural: exposureclasses
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        title: ExposureClass
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plants.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: Plant
    plural: plants
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="APIServerAvailable")].status
      name: Available
      type: string
    - jsonPath: .status.clusterInfo.kubernetes.version
      name: Version
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: An outside cluster that is registered for monitoring.
        properties:
          spec:
            properties:
              secretRef:
                description: A Secret of the same namespace, with the key `kubeconfig`.
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              clusterInfo:
                x-kubernetes-preserve-unknown-fields: true
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Plant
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
  name: backupbuckets.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: BackupBucket
    plural: backupbuckets
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.seedName
      name: Seed
      type: string
    - jsonPath: .spec.provider.type
      name: Provider
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: An object store's bucket for the etcd backups of one seed.
        properties:
          spec:
            properties:
              provider:
                description: Any block of which only the type matters.
                properties:
                  type:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              seedName:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              lastError:
                nullable: true
                properties:
                  description:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: BackupBucket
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
  name: backupentries.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: BackupEntry
    plural: backupentries
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.seedName
      name: Seed
      type: string
    - jsonPath: .spec.bucketName
      name: Bucket
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: One Shoot's part of a BackupBucket. It outlives the Shoot for a while.
        properties:
          spec:
            properties:
              bucketName:
                type: string
              seedName:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: BackupEntry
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
  name: secretbindings.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: SecretBinding
    plural: secretbindings
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .secretRef.name
      name: Secret
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The older kind of binding, which Shoots from Kubernetes 1.34 on may not use.
        properties:
          provider:
            description: Any block of which only the type matters.
            properties:
              type:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          quotas:
            items:
              description: One object's mention of another.
              properties:
                kind:
                  type: string
                name:
                  type: string
                namespace:
                  type: string
                resourceVersion:
                  type: string
              type: object
              x-kubernetes-preserve-unknown-fields: true
            type: array
          secretRef:
            description: One object's mention of another.
            properties:
              kind:
                type: string
              name:
                type: string
              namespace:
                type: string
              resourceVersion:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: SecretBinding
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: credentialsbindings.security.gardener.cloud
spec:
  group: security.gardener.cloud
  names:
    kind: CredentialsBinding
    plural: credentialsbindings
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .provider.type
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
        description: >-
          Lets the Shoots of its namespace use a Secret, InternalSecret or
          WorkloadIdentity.
        properties:
          credentialsRef:
            description: One object's mention of another.
            properties:
              kind:
                type: string
              name:
                type: string
              namespace:
                type: string
              resourceVersion:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          provider:
            description: Any block of which only the type matters.
            properties:
              type:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          quotas:
            items:
              description: One object's mention of another.
              properties:
                kind:
                  type: string
                name:
                  type: string
                namespace:
                  type: string
                resourceVersion:
                  type: string
              type: object
              x-kubernetes-preserve-unknown-fields: true
            type: array
        title: CredentialsBinding
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: internalsecrets.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: InternalSecret
    plural: internalsecrets
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A Secret that project members cannot read.
        title: InternalSecret
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadidentities.security.gardener.cloud
spec:
  group: security.gardener.cloud
  names:
    kind: WorkloadIdentity
    plural: workloadidentities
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
        title: WorkloadIdentity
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
  name: quotas.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: Quota
    plural: quotas
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterLifetimeDays
      name: Lifetime
      type: integer
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Limits on the Shoots of the bindings that list it.
        properties:
          spec:
            properties:
              clusterLifetimeDays:
                format: int32
                nullable: true
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: Quota
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerregistrations.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: ControllerRegistration
    plural: controllerregistrations
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.deployment.policy
      name: Policy
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The kinds and types of resource that one extension handles.
        properties:
          spec:
            description: A view of an object's member, with Gardener's hash of the whole member.
            properties:
              deployment:
                properties:
                  deploymentRefs:
                    items:
                      description: One object's mention of another.
                      properties:
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        resourceVersion:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  policy:
                    description: "`Always`, `AlwaysExceptNoShoots`, or by default `OnDemand`."
                    type: string
                  seedSelector:
                    description: Requirements that must all hold. The empty selector matches everything.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              type: string
                            operator:
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resources:
                items:
                  properties:
                    autoEnable:
                      description: "`shoot`, `seed` or both."
                      items:
                        type: string
                      type: array
                    globallyEnabled:
                      description: The older way to enable it for every Shoot.
                      type: boolean
                    kind:
                      type: string
                    lifecycle:
                      description: "When an Extension is handled: `BeforeKubeAPIServer`, `AfterKubeAPIServer` or `AfterWorker`."
                      properties:
                        delete:
                          type: string
                        reconcile:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type:
                      type: string
                    workerlessSupported:
                      type: boolean
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: ControllerRegistration
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerdeployments.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: ControllerDeployment
    plural: controllerdeployments
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          An extension's Helm chart and values. Only their hash is kept, as values can be
          secret.
        properties:
          helm:
            properties:
              ociRepository:
                properties:
                  caBundleSecretRef:
                    properties:
                      name:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  pullSecretRef:
                    properties:
                      name:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          resources:
            items:
              properties:
                resourceRef:
                  description: A ConfigMap or Secret in namespace `garden`.
                  properties:
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    resourceVersion:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              type: object
              x-kubernetes-preserve-unknown-fields: true
            type: array
        title: ControllerDeployment
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerinstallations.core.gardener.cloud
spec:
  group: core.gardener.cloud
  names:
    kind: ControllerInstallation
    plural: controllerinstallations
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.registrationRef.name
      name: Registration
      type: string
    - jsonPath: .spec.seedRef.name
      name: Seed
      type: string
    - jsonPath: .metadata.labels.espalier\.dev/simulated
      name: Simulated
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Tells one seed's gardenlet to deploy one extension.
        properties:
          spec:
            properties:
              deploymentRef:
                description: One object's mention of another.
                nullable: true
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              registrationRef:
                description: One object's mention of another.
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resourceRefs:
                items:
                  description: One object's mention of another.
                  properties:
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    resourceVersion:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              seedRef:
                description: One object's mention of another.
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              shootRef:
                description: One object's mention of another.
                nullable: true
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        title: ControllerInstallation
        type: object
        x-kubernetes-preserve-unknown-fields: true
    selectableFields:
    - jsonPath: .spec.registrationRef.name
    - jsonPath: .spec.seedRef.name
    - jsonPath: .spec.shootRef.name
    served: true
    storage: true
    subresources:
      status: {}
