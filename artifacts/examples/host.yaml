# A place where pods run.
apiVersion: berth.dev/v1alpha1
kind: Host
metadata:
  name: h1
  labels: {zone: a}
spec:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
