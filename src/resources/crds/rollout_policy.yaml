apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rollouts.espalier.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [espalier.dev], apiVersions: ["*"], resources: [rollouts], operations: [CREATE]}
  variables:
  - name: scope
    expression: "'namespace' in object.spec ? object.spec['namespace'] : ''"
  - name: selectsShoots
    expression: "!has(object.spec.kind) || object.spec.kind == 'Shoot'"
  - name: selectsClusters
    expression: >-
      variables.scope == '' && has(object.spec.kubernetesVersion) &&
      (!has(object.spec.kind) || object.spec.kind == 'Cluster')
  validations:
  - message: spec.creator must be your own user name; leave it out
    reason: Forbidden
    expression: "!has(object.spec.creator) || object.spec.creator == request.userInfo.username"
  - message: you may not patch every Shoot that this rollout could select; set spec.namespace, or use espalier rollout create
    reason: Forbidden
    expression: >-
      has(object.spec.creator) || !variables.selectsShoots ||
      authorizer.group('core.gardener.cloud').resource('shoots').namespace(variables.scope).check('patch').allowed()
  - message: a drain needs the rights to patch the Seed, and shoots/binding of every Shoot that it could select
    reason: Forbidden
    expression: >-
      has(object.spec.creator) || !has(object.spec.drain) || (
      authorizer.group('core.gardener.cloud').resource('seeds').name(object.spec.?seed.orValue('')).check('patch').allowed() &&
      authorizer.group('core.gardener.cloud').resource('shoots').subresource('binding').namespace(variables.scope).check('patch').allowed())
  - message: you may not patch every KKP Cluster; set spec.kind to Shoot, or use espalier rollout create
    reason: Forbidden
    expression: >-
      has(object.spec.creator) || !variables.selectsClusters ||
      authorizer.group('kubermatic.k8c.io').resource('clusters').check('patch').allowed()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rollouts.espalier.dev
spec:
  policyName: rollouts.espalier.dev
  validationActions: [Deny]
