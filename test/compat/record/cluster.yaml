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
---
apiVersion: v1
kind: Node
metadata: {name: busy, labels: {zone: b}}
status: {allocatable: {cpu: "1", pods: "110"}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 10
---
# Without a kubelet, this victim never goes.
apiVersion: v1
kind: Pod
metadata: {name: filler}
spec:
  nodeName: busy
  containers: [{name: main, image: none, resources: {requests: {cpu: "1"}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: preemptor, labels: {app: db}}
spec:
  priorityClassName: urgent
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: db}}}]
  containers: [{name: main, image: none, resources: {requests: {cpu: "1"}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: held}
spec:
  containers: [{name: main, image: none}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpu}
spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}
--- # once the rest is known to berth
apiVersion: berth.dev/v1alpha1
kind: BindingSet
metadata: {name: real}
bindings:
- {metadata: {name: real, annotations: {example.com/task: t-1}}, target: {name: node}}
---
apiVersion: berth.dev/v1alpha1
kind: BindingSet
metadata: {name: preemptor}
deliveryTimeout: 876000h
whenBroken: Delete
victims: [{name: filler}]
bindings:
- {metadata: {name: preemptor}, target: {name: busy}}
--- # under the guard
# This one fails each binding that the guard lets through, which leaves a reservation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: absent}
webhooks:
- name: absent.example.com
  clientConfig: {service: {name: absent, namespace: default}}
  sideEffects: None
  admissionReviewVersions: [v1]
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [bindings]}]
