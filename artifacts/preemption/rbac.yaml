apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:preemption
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
---
# berth deletes a victim only for a caller who could, so the gang scheduler needs the right too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth:preemption
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "berth:preemption"}
subjects:
- {kind: ServiceAccount, name: berth, namespace: berth-system}
- {kind: ServiceAccount, name: berth-gang-scheduler, namespace: berth-system}
