# Two hosts with GPUs, and two workers that are of no use without each other.
apiVersion: berth.dev/v1alpha1
kind: Host
metadata:
  name: gpu-1
spec:
  allocatable: {cpu: "8", example.com/gpu: "2"}
  taints:
  - {key: example.com/gpu, effect: NoSchedule}
---
apiVersion: berth.dev/v1alpha1
kind: Host
metadata:
  name: gpu-2
spec:
  allocatable: {cpu: "8", example.com/gpu: "2"}
  taints:
  - {key: example.com/gpu, effect: NoSchedule}
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata:
  name: worker-0
spec:
  requests: {cpu: "4", example.com/gpu: "2"}
  tolerations:
  - {key: example.com/gpu, operator: Exists}
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata:
  name: worker-1
spec:
  requests: {cpu: "4", example.com/gpu: "2"}
  tolerations:
  - {key: example.com/gpu, operator: Exists}
