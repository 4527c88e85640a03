---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project:dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
rules:
- apiGroups:
  - ""
  resourceNames:
  - garden-dev
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - core.gardener.cloud
  resourceNames:
  - dev
  resources:
  - projects
  verbs:
  - get
  - patch
  - manage-members
  - update
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-member:dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
rules:
- apiGroups:
  - ""
  resourceNames:
  - garden-dev
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - core.gardener.cloud
  resourceNames:
  - dev
  resources:
  - projects
  verbs:
  - get
  - patch
  - update
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-viewer:dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
rules:
- apiGroups:
  - ""
  resourceNames:
  - garden-dev
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - core.gardener.cloud
  resourceNames:
  - dev
  resources:
  - projects
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-uam:dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
rules:
- apiGroups:
  - core.gardener.cloud
  resourceNames:
  - dev
  resources:
  - projects
  verbs:
  - get
  - manage-members
  - patch
  - update
---
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.gardener.cloud/aggregate-to-extension-role: billing
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    gardener.cloud/role: extension-project-role
    project.gardener.cloud/name: dev
  name: gardener.cloud:extension:project:dev:billing
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gardener.cloud:system:project:dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gardener.cloud:system:project:dev
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: owner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gardener.cloud:system:project-member:dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gardener.cloud:system:project-member:dev
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: owner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gardener.cloud:system:project-viewer:dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gardener.cloud:system:project-viewer:dev
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: guests
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gardener.cloud:system:project-uam:dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gardener.cloud:system:project-uam:dev
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: clerk
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gardener.cloud:system:project-member
  namespace: garden-dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gardener.cloud:system:project-member
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: owner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gardener.cloud:system:project-viewer
  namespace: garden-dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gardener.cloud:system:project-viewer
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: guests
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gardener.cloud:system:project-serviceaccountmanager
  namespace: garden-dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gardener.cloud:system:project-serviceaccountmanager
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: owner
- kind: ServiceAccount
  name: robot
  namespace: garden-dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    gardener.cloud/role: extension-project-role
    project.gardener.cloud/name: dev
  name: gardener.cloud:extension:project:dev:billing
  namespace: garden-dev
  ownerReferences:
  - apiVersion: core.gardener.cloud/v1beta1
    blockOwnerDeletion: false
    controller: true
    kind: Project
    name: dev
    uid: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gardener.cloud:extension:project:dev:billing
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: clerk
