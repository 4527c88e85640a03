# What stands for the programs that run once on each seed. Controller `seed` adopts the two Deployments, for which no
# Pod runs. Espalier's own would come with webhooks, and nothing here could answer those.
apiVersion: v1
kind: Namespace
metadata: {name: garden}
---
apiVersion: v1
kind: Namespace
metadata:
  name: extension-provider-local
  labels: {gardener.cloud/role: extension, espalier.dev/simulated: "true"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: garden, name: gardener-resource-manager}
spec:
  selector:
    matchLabels: {app: gardener-resource-manager}
  template:
    metadata:
      labels: {app: gardener-resource-manager}
    spec:
      containers: [{name: simulated, image: simulated}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: garden, name: etcd-druid}
spec:
  selector:
    matchLabels: {app: etcd-druid}
  template:
    metadata:
      labels: {app: etcd-druid}
    spec:
      containers: [{name: simulated, image: simulated}]
