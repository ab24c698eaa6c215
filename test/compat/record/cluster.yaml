apiVersion: v1
kind: Node
metadata: {name: node, labels: {zone: a}}
status: {allocatable: {cpu: "4", pods: "110"}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume}
spec: {storageClassName: local, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: real}
spec:
  containers: [{name: main, image: none, resources: {requests: {cpu: "1"}}}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
--- # once the rest is known to berth
apiVersion: berth.dev/v1alpha1
kind: BindingSet
metadata: {name: real}
bindings:
- {metadata: {name: real, annotations: {example.com/task: t-1}}, target: {name: node}}
