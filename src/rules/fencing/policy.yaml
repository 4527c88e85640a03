# CEL has no clock. But MCM writes the time into its Lease every few seconds, and an extension writes it into its
# object's status before it acts. Neither goes on once that write is refused.
failurePolicy: Fail
matchConstraints:
  matchPolicy: Equivalent
  objectSelector: {}
  namespaceSelector:
    matchExpressions:
      - {key: espalier.dev/shoot-uid, operator: Exists}
  resourceRules:
    - apiGroups: [coordination.k8s.io]
      apiVersions: ["*"]
      resources: [leases]
      resourceNames: [machine-controller-manager, machine-controller]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    - apiGroups: [extensions.gardener.cloud]
      apiVersions: ["*"]
      resources: ["*/status"]
      operations: [UPDATE]
      scope: Namespaced
variables:
  - name: permit
    expression: "namespaceObject.metadata.?annotations[?'espalier.dev/permit-until'].orValue('')"
  - name: time
    expression: >-
      request.resource.resource == 'leases'
      ? object.?spec.?renewTime.orValue('')
      : object.?status.?lastOperation.?lastUpdateTime.orValue('')
validations:
  - expression: "variables.permit == '' || variables.time == '' || timestamp(variables.time) <= timestamp(variables.permit)"
    reason: Forbidden
    message: >-
      this control plane's permit has ended, so another may be acting for its Shoot; Espalier's controller shoot renews
      the permit while the garden or the owner record confirms it
