# A unit of work. It is Pending until it is bound.
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata:
  name: web
spec:
  requests: {cpu: 500m, memory: 1Gi}
  hostSelector:
    matchLabels: {zone: a}
  hostPorts:
  - {port: 8080, protocol: TCP}
