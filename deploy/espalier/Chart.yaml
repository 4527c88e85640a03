apiVersion: v2
name: espalier
description: An API server and controllers for fleets of Kubernetes clusters run by Gardener and Kubermatic
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
