# The release that tenants reach. It runs beside a virtual garden, and can read no Secret there or on a seed.
readOnly: false
garden:
  kubeconfigSecret: garden-kubeconfig
seeds:
  - {name: eu-1, kubeconfigSecret: eu-1-kubeconfig}
