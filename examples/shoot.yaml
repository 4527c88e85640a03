# A Shoot for the sandbox, which fills in its versions and its seed.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: mine
  namespace: garden-local
spec:
  cloudProfile: {name: local}
  credentialsBindingName: local
  region: local
  networking: {type: local}
  provider:
    type: local
    workers:
      - {name: pool, machine: {type: local}, minimum: 2, maximum: 3}
