# Reads everything but secrets, and changes nothing. That includes the details of members and of their claims.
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
- apiGroups: [berth.dev]
  resources: [guard]
  resourceNames: [holders, report]
  verbs: [get]
- apiGroups: [berth.dev]
  resources: [claimrecords, poolviews]
  verbs: [get, list]
