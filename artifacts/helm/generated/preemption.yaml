# Generated from artifacts/preemption by "make generate". DO NOT EDIT.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:preemption
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:preemption
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth:preemption
subjects:
- kind: ServiceAccount
  name: berth
  namespace: berth-system
- kind: ServiceAccount
  name: berth-gang-scheduler
  namespace: berth-system
