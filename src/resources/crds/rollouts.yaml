apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.espalier.dev
spec:
  group: espalier.dev
  names:
    kind: Rollout
    plural: rollouts
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: State, type: string, jsonPath: .status.state}
    - {name: Wave, type: integer, jsonPath: .status.wave}
    - {name: Done, type: string, jsonPath: .status.progress}
    - {name: Simulated, type: string, jsonPath: .metadata.labels.espalier\.dev/simulated, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message}
    schema:
      openAPIV3Schema:
        description: Brings many Shoots and KKP Clusters to a version, in waves that stop at the first sign of harm.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            - message: only paused, cancelled, resumeCount and skip can be changed; create another rollout
              rule: >-
                has(self.labelSelector) == has(oldSelf.labelSelector) &&
                (!has(self.labelSelector) || self.labelSelector == oldSelf.labelSelector) &&
                has(self.__namespace__) == has(oldSelf.__namespace__) &&
                (!has(self.__namespace__) || self.__namespace__ == oldSelf.__namespace__) &&
                has(self.seed) == has(oldSelf.seed) &&
                (!has(self.seed) || self.seed == oldSelf.seed) &&
                has(self.kind) == has(oldSelf.kind) &&
                (!has(self.kind) || self.kind == oldSelf.kind) &&
                has(self.from) == has(oldSelf.from) &&
                (!has(self.from) || self.from == oldSelf.from) &&
                has(self.all) == has(oldSelf.all) &&
                (!has(self.all) || self.all == oldSelf.all) &&
                has(self.kubernetesVersion) == has(oldSelf.kubernetesVersion) &&
                (!has(self.kubernetesVersion) || self.kubernetesVersion == oldSelf.kubernetesVersion) &&
                has(self.image) == has(oldSelf.image) &&
                (!has(self.image) || self.image == oldSelf.image) &&
                has(self.imageVersion) == has(oldSelf.imageVersion) &&
                (!has(self.imageVersion) || self.imageVersion == oldSelf.imageVersion) &&
                has(self.operation) == has(oldSelf.operation) &&
                (!has(self.operation) || self.operation == oldSelf.operation) &&
                has(self.drain) == has(oldSelf.drain) &&
                (!has(self.drain) || self.drain == oldSelf.drain) &&
                has(self.toSeed) == has(oldSelf.toSeed) &&
                (!has(self.toSeed) || self.toSeed == oldSelf.toSeed) &&
                has(self.waveSizes) == has(oldSelf.waveSizes) &&
                (!has(self.waveSizes) || self.waveSizes == oldSelf.waveSizes) &&
                has(self.soak) == has(oldSelf.soak) &&
                (!has(self.soak) || self.soak == oldSelf.soak) &&
                has(self.maxFailures) == has(oldSelf.maxFailures) &&
                (!has(self.maxFailures) || self.maxFailures == oldSelf.maxFailures) &&
                has(self.failAfter) == has(oldSelf.failAfter) &&
                (!has(self.failAfter) || self.failAfter == oldSelf.failAfter) &&
                has(self.timeout) == has(oldSelf.timeout) &&
                (!has(self.timeout) || self.timeout == oldSelf.timeout) &&
                has(self.ignoreWindows) == has(oldSelf.ignoreWindows) &&
                (!has(self.ignoreWindows) || self.ignoreWindows == oldSelf.ignoreWindows) &&
                has(self.includeUnhealthy) == has(oldSelf.includeUnhealthy) &&
                (!has(self.includeUnhealthy) || self.includeUnhealthy == oldSelf.includeUnhealthy) &&
                has(self.creator) == has(oldSelf.creator) &&
                (!has(self.creator) || self.creator == oldSelf.creator)
            - message: a cancelled rollout stays cancelled
              rule: "!oldSelf.?cancelled.orValue(false) || self.?cancelled.orValue(false)"
            - message: it needs exactly one of kubernetesVersion, image, operation and drain
              rule: "[has(self.kubernetesVersion), has(self.image), has(self.operation), has(self.drain)].exists_one(it, it)"
            - message: image and imageVersion go together
              rule: has(self.image) == has(self.imageVersion)
            properties:
              labelSelector:
                description: Selects clusters by their labels, in kubectl's syntax.
                type: string
                maxLength: 4096
              namespace:
                description: Only the Shoots of this namespace.
                type: string
                maxLength: 253
              seed:
                description: Only the clusters on this seed.
                type: string
                maxLength: 253
              kind:
                description: Only Shoots, or only KKP Clusters.
                type: string
                enum: [Shoot, Cluster]
                maxLength: 10
              from:
                description: Only clusters that run such a version of Kubernetes or of the image, such as "<1.34.3".
                type: string
                maxLength: 500
              all:
                description: Must be set to select the whole fleet.
                type: boolean
              kubernetesVersion:
                description: The version to bring the control planes to.
                type: string
                maxLength: 100
              image:
                description: The machine image whose pools are to change.
                type: string
                maxLength: 100
              imageVersion:
                description: The version to bring those pools to. Quote one such as "1877.3".
                type: string
                maxLength: 100
              operation:
                description: An operation to ask of each Shoot.
                type: string
                enum: [maintain, reconcile]
                maxLength: 10
              drain:
                description: Hides the seed that is named in seed, and moves the selected Shoots away from it.
                type: boolean
                enum: [true]
              toSeed:
                description: Where a drain moves them. By default, each goes to the eligible seed with the fewest Shoots.
                type: string
                maxLength: 253
              waveSizes:
                description: How many clusters each wave has. The last size repeats. By default 1, 5 and 25.
                type: array
                maxItems: 100
                items: {type: integer, format: int32, minimum: 1}
              soak:
                description: For how long each cluster must need no attention. By default 5m.
                type: string
                maxLength: 40
              maxFailures:
                description: How many clusters may fail before it halts. A failed canary halts it in any case.
                type: integer
                format: int32
                minimum: 0
              failAfter:
                description: For how long a cluster may be failing or stuck before it counts as failed. By default 0s.
                type: string
                maxLength: 40
              timeout:
                description: How long one cluster may take to carry out the change. By default 2h.
                type: string
                maxLength: 40
              ignoreWindows:
                description: Changes clusters outside their maintenance windows too.
                type: boolean
              includeUnhealthy:
                description: Also changes clusters that need attention already.
                type: boolean
              creator:
                description: Espalier's API sets this. Leave it out.
                type: string
                maxLength: 1000
              paused:
                description: Keeps it from changing further clusters.
                type: boolean
              cancelled:
                description: Ends it for good.
                type: boolean
              resumeCount:
                description: Raise it to resume a halted rollout.
                type: integer
                format: int32
              skip:
                description: Clusters to leave out, each as NAMESPACE/NAME, or as NAME for a KKP Cluster.
                type: array
                maxItems: 2000
                items: {type: string, maxLength: 507}
          status:
            description: The plan and its progress. Whoever may write it can act with Espalier's rights.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              state:
                type: string
                enum: [Running, Paused, Halted, Succeeded, Cancelled]
              message: {type: string}
              wave: {type: integer}
              progress: {type: string}
