# Whatever can expire lasts a century.
apiVersion: berth.dev/v1alpha1
kind: Host
metadata: {name: host, labels: {zone: a}}
spec:
  allocatable: {cpu: "2", memory: 16Gi}
  taints: [{key: gpu, value: "true", effect: NoExecute}]
---
apiVersion: berth.dev/v1alpha1
kind: Host
metadata: {name: cordoned}
spec: {unschedulable: true}
---
apiVersion: berth.dev/v1alpha1
kind: Pool
metadata: {name: disks}
spec: {namespaces: [default], bindingMode: WaitForHost, provisioning: true, template: {capacity: {storage: 1Gi}}}
---
apiVersion: berth.dev/v1alpha1
kind: Pool
metadata: {name: clusters}
spec: {namespaces: ["*"], reclaimPolicy: Reuse, maxLifetime: 876000h}
---
apiVersion: berth.dev/v1alpha1
kind: Pool
metadata: {name: spares}
spec: {namespaces: ["*"], reclaimPolicy: Delete, size: 1, maxSize: 2, template: {labels: {os: linux}, annotations: {a: b}}}
---
apiVersion: berth.dev/v1alpha1
kind: Member
metadata: {name: disk}
spec: {pool: disks, capacity: {storage: 10Gi}, hostSelector: {matchLabels: {zone: a}}}
---
apiVersion: berth.dev/v1alpha1
kind: Member
metadata: {name: cluster, labels: {os: linux}}
spec: {pool: clusters, initialState: Hibernating, details: {url: "https://cluster.example.com"}}
---
apiVersion: berth.dev/v1alpha1
kind: Claim
metadata: {name: holder}
spec:
  pool: clusters
  selectors: [{matchExpressions: [{key: os, operator: In, values: [linux]}]}]
  whenEmpty: Refuse
  leaseDuration: 876000h
  lifetime: 876000h
  terminationGracePeriodSeconds: 1
  memberAnnotations: {claim.berth.dev/job: "7"}
---
apiVersion: berth.dev/v1alpha1
kind: Claim
metadata: {name: waiter}
spec: {pool: clusters}
---
apiVersion: berth.dev/v1alpha1
kind: Claim
metadata: {name: impatient, annotations: {example.com/job: "8"}}
spec: {pool: clusters}
---
apiVersion: berth.dev/v1alpha1
kind: Claim
metadata: {name: static}
spec: {pool: disks, requests: {storage: 5Gi}, singlePod: true}
---
apiVersion: berth.dev/v1alpha1
kind: Claim
metadata: {name: dynamic}
spec: {pool: disks}
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata: {name: gang-0}
spec:
  requests: {cpu: 1500m, memory: 1Gi}
  tolerations: [{key: gpu, value: "true", effect: NoExecute, tolerationSeconds: 3153600000}]
  hostSelector: {matchLabels: {zone: a}}
  hostPorts: [{port: 8080, hostIP: 10.0.0.1}]
  claims: [static]
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata: {name: gang-1}
spec: {requests: {cpu: 500m}, tolerations: [{operator: Exists}], claims: [dynamic]}
---
apiVersion: berth.dev/v1alpha1
kind: BindingSet
metadata: {name: gang}
bindings:
- {metadata: {name: gang-0, annotations: {example.com/task: t-2}}, target: {name: host}}
- {metadata: {name: gang-1, labels: {rank: "1"}}, target: {name: host}}
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata: {name: late}
spec: {requests: {cpu: "1"}, tolerations: [{operator: Exists}], hostPorts: [{port: 8080}], claims: [static]}
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata: {name: rejected}
spec: {host: host}
---
apiVersion: berth.dev/v1alpha1
kind: Pool
metadata: {name: phones}
spec:
  namespaces: ["*"]
  maxPriority: 5
  maxPerNamespace: 8
  maxByNamespace: {other: 1}
  defaultLeaseDuration: 876000h
  choice: LeastRecentlyUsed
  rollout: Replace
  timeouts: {Cleaning: 876000h}
  deleteBrokenAfter: 876000h
  deleteClaimsAfter: 876000h
  template: {finalizers: [example.com/teardown]}
---
apiVersion: berth.dev/v1alpha1
kind: Member
metadata: {name: phone-0}
spec: {pool: phones}
---
apiVersion: berth.dev/v1alpha1
kind: Member
metadata: {name: phone-1}
spec: {pool: phones, unschedulable: true}
---
apiVersion: berth.dev/v1alpha1
kind: ClaimSet
metadata: {name: served}
claims:
- {metadata: {name: served-0}, spec: {pool: phones, priority: 5}}
- {metadata: {name: served-1}, spec: {pool: phones, member: phone-1}}
---
apiVersion: berth.dev/v1alpha1
kind: ClaimSet
metadata: {name: waiting}
claims:
- {metadata: {name: waiting-0}, spec: {pool: phones}}
- {metadata: {name: waiting-1}, spec: {pool: phones, member: phone-1}}
---
apiVersion: berth.dev/v1alpha1
kind: Host
metadata: {name: small}
spec: {allocatable: {cpu: "1"}}
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata: {name: victim}
spec: {host: small, requests: {cpu: "1"}}
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata: {name: urgent}
spec: {priority: 10, requests: {cpu: "1"}}
---
apiVersion: berth.dev/v1alpha1
kind: Binding
metadata: {name: urgent}
target: {name: small}
victims: [{name: victim}]
