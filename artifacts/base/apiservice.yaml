# berth sets spec.caBundle, and keeps it current.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.berth.dev
spec:
  group: berth.dev
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: berth
    namespace: berth-system
    port: 443
