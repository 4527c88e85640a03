# One release runs the controllers of a garden and of a seed, in a cluster that is both the garden and the seed `local`.
readOnly: false
controllers: [garden, mcm, worker, worker-state, shoot-state, cluster-status]
apiWrites: [scale-mcm, deploy-mcm, backups, kubermatic-status]
grants: {secrets: true, shootStates: true}
workerType: local
seeds:
  - name: local
