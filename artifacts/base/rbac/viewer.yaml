# Reads everything and changes nothing. That includes the details of members, and of the claims that hold them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth:viewer
rules:
- apiGroups: [berth.dev]
  resources: [claims, hosts, members, pods, pools]
  verbs: [get, list, watch]
- apiGroups: [berth.dev]
  resources: [claims/why, pods/why]
  verbs: [get]
