apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-gang-scheduler
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:gang-scheduler
rules:
# What it packs by.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [get]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [berth.dev]
  resources: [pods]
  verbs: [list, watch]
# Asking which nodes would take a pod. The answer lists them only to one who may list hosts.
- apiGroups: [berth.dev]
  resources: [pods/why]
  verbs: [get]
- apiGroups: [berth.dev]
  resources: [hosts]
  verbs: [list]
# Committing. berth binds a pod only for a caller who could.
- apiGroups: [berth.dev]
  resources: [bindingsets]
  verbs: [create]
- apiGroups: [""]
  resources: [pods/binding]
  verbs: [create]
# Saying why a pod waits.
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth:gang-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "berth:gang-scheduler"}
subjects:
- {kind: ServiceAccount, name: berth-gang-scheduler, namespace: berth-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth:gang-scheduler
  namespace: berth-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [berth-gang-scheduler]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth:gang-scheduler
  namespace: berth-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "berth:gang-scheduler"}
subjects:
- {kind: ServiceAccount, name: berth-gang-scheduler, namespace: berth-system}
