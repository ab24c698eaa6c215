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
# What kube-scheduler's plugins read. Services and controllers are for a profile with default spread constraints.
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, replicationcontrollers, services]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceslices]
  verbs: [list, watch]
# What describes gangs and protects victims.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh]
  resources: [podgroups]
  verbs: [list, watch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [berth.dev]
  resources: [pods]
  verbs: [get, list, watch]
# Allocating devices. It makes and deletes the claims for extended resources that a DeviceClass provides.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/status, resourceclaims/binding]
  verbs: [update]
# Suspending Jobs that have split a quota.
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [patch]
# Committing. berth binds a pod only for a caller who could.
- apiGroups: [berth.dev]
  resources: [bindingsets]
  verbs: [create]
- apiGroups: [""]
  resources: [pods/binding]
  verbs: [create]
# Saying why a gang waits.
- apiGroups: [scheduling.k8s.io, scheduling.volcano.sh]
  resources: [podgroups/status]
  verbs: [patch]
- apiGroups: [scheduling.volcano.sh]
  resources: [podgroups]
  verbs: [patch]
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
