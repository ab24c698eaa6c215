# Who may read and fill in the two certificate authorities. No other Secret can be read.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-etcd
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth:serving-ca
  namespace: berth-system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [berth-serving-ca]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth:serving-ca
  namespace: berth-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "berth:serving-ca"}
subjects:
- {kind: ServiceAccount, name: berth, namespace: berth-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth:etcd-ca
  namespace: berth-system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [berth-etcd-ca]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth:etcd-ca
  namespace: berth-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "berth:etcd-ca"}
subjects:
- {kind: ServiceAccount, name: berth, namespace: berth-system}
- {kind: ServiceAccount, name: berth-etcd, namespace: berth-system}
