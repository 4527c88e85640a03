# One such release runs on each seed. Only operators need to reach it.
readOnly: false
controllers: [shoot-state]
apiWrites: [backups]
grants: {secrets: true, shootStates: true}
garden:
  kubeconfigSecret: garden-kubeconfig
seeds:
  - name: eu-1
