# Roles for those who use berth. Nobody has them until you bind them.
#
# A scheduler. To bind the cluster's own pods it also needs to create core pods/binding, as
# system:kube-scheduler can: berth lends nobody that right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:scheduler
rules:
- apiGroups: [berth.dev]
  resources: [claims, hosts, members, pods, pools]
  verbs: [get, list, watch]
- apiGroups: [berth.dev]
  resources: [bindings, bindingsets, pods/binding]
  verbs: [create]
- apiGroups: [berth.dev]
  resources: [pods/why]
  verbs: [get]
- apiGroups: [berth.dev]
  resources: [guard]
  resourceNames: [holders]
  verbs: [get]
- apiGroups: [berth.dev]
  resources: [extender]
  resourceNames: [bind, filter, preempt]
  verbs: [create]
---
# Whoever provides, cleans and reports on the members of pools.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:pool-owner
rules:
- apiGroups: [berth.dev]
  resources: [members, pools]
  verbs: [create, delete, deletecollection, get, list, patch, update, watch]
- apiGroups: [berth.dev]
  resources: [members/status]
  verbs: [get, patch, update]
- apiGroups: [berth.dev]
  resources: [members/secrets]
  verbs: [create, get]
- apiGroups: [berth.dev]
  resources: [claims]
  verbs: [delete, get, list, watch]
- apiGroups: [berth.dev]
  resources: [claimrecords, claims/why, poolviews]
  verbs: [get, list]
---
# The events of pools and members are in the namespace default. Give this to an owner with a RoleBinding there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:event-reader
rules:
- apiGroups: [""]
  resources: [events]
  verbs: [get, list, watch]
---
# Whoever scrapes the metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:monitor
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
---
# A tenant; give it with a RoleBinding in the tenant's namespace. It cannot read members, whose
# details are for their holders alone, and it cannot place pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:tenant
rules:
- apiGroups: [berth.dev]
  resources: [claims, pods]
  verbs: [create, delete, deletecollection, get, list, patch, update, watch]
- apiGroups: [berth.dev]
  resources: [claims/renew, claims/report, claimsets]
  verbs: [create]
- apiGroups: [berth.dev]
  resources: [claims/secrets, claims/why, pods/why]
  verbs: [get]
- apiGroups: [berth.dev]
  resources: [claimrecords, poolviews]
  verbs: [get, list]
