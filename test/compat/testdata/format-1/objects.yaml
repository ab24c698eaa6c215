apiVersion: v1
items:
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:unschedulable: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: cordoned
    resourceVersion: "36863"
    uid: c86fbb08-ec1d-474b-98cc-b38dab0eba38
  spec:
    unschedulable: true
  status: {}
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    generation: 1
    labels:
      zone: a
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:zone: {}
        f:spec:
          f:allocatable:
            .: {}
            f:cpu: {}
            f:memory: {}
          f:taints: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: host
    resourceVersion: "139263"
    uid: 95aea79b-b2a0-48ab-a656-fa34f2c861f7
  spec:
    allocatable:
      cpu: "2"
      memory: 16Gi
    taints:
    - effect: NoExecute
      key: gpu
      timeAdded: "2026-12-25T12:42:39Z"
      value: "true"
  status:
    allocated:
      cpu: "2"
      memory: 1Gi
      pods: "2"
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-25T12:42:34Z"
    generation: 1
    labels:
      zone: a
    name: node
    resourceVersion: "28671"
    uid: b87649ed-a654-41d4-959f-3cca0aebe86d
  spec:
    allocatable:
      cpu: "4"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "1"
    nodeUID: 9b439c4d-928c-414e-a349-cd99922c6fb5
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    annotations:
      example.com/task: t-2
    creationTimestamp: "2026-12-25T12:42:39Z"
    generation: 2
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:claims: {}
          f:hostPorts: {}
          f:hostSelector: {}
          f:requests:
            .: {}
            f:cpu: {}
            f:memory: {}
          f:tolerations: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: gang-0
    namespace: default
    resourceVersion: "118782"
    uid: a3e2824b-0350-4c29-8d8b-91084a1144eb
  spec:
    claims:
    - static
    host: host
    hostPorts:
    - hostIP: 10.0.0.1
      port: 8080
      protocol: TCP
    hostSelector:
      matchLabels:
        zone: a
    requests:
      cpu: 1500m
      memory: 1Gi
    tolerations:
    - effect: NoExecute
      key: gpu
      operator: Equal
      tolerationSeconds: 3153600000
      value: "true"
  status:
    bindingSet: gang
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:40Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    generation: 2
    labels:
      rank: "1"
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:claims: {}
          f:requests:
            .: {}
            f:cpu: {}
          f:tolerations: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: gang-1
    namespace: default
    resourceVersion: "118783"
    uid: 8673ad2d-1db9-4439-8d76-63d58c60a9c5
  spec:
    claims:
    - dynamic
    host: host
    requests:
      cpu: 500m
    tolerations:
    - operator: Exists
  status:
    bindingSet: gang
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:40Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:42:40Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:claims: {}
          f:hostPorts: {}
          f:requests:
            .: {}
            f:cpu: {}
          f:tolerations: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:40Z"
    name: late
    namespace: default
    resourceVersion: "122879"
    uid: 5366c8ff-0c59-47c0-9b9a-0007074179b3
  spec:
    claims:
    - static
    hostPorts:
    - port: 8080
      protocol: TCP
    requests:
      cpu: "1"
    tolerations:
    - operator: Exists
  status:
    phase: Pending
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    annotations:
      example.com/task: t-1
    creationTimestamp: "2026-12-25T12:42:36Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: real
    namespace: default
    resourceVersion: "24575"
    uid: c4c026a3-bbdb-4f72-92a8-4bbf114b4965
  spec:
    host: node
    requests:
      cpu: "1"
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    bindingSet: real
    clusterPod:
      delivery: Pending
      gang: 6827faad-71d4-439a-abe4-e3a24f53f12f
      name: real
      reservations:
      - claim: data
        claimUID: cd1f9eb7-8ea9-42e7-b8ca-406e9c72ccea
        volume: volume
      resourceVersion: "231"
      uid: 2462dde2-130f-4066-956e-585e534042f2
      volumeClaims:
      - data
      volumesRequested: true
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:36Z"
      message: the cluster has not yet bound all of the pod's claims
      reason: WaitingForVolumes
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-25T12:42:36Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-25T12:42:36Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T12:42:40Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:host: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:40Z"
    name: rejected
    namespace: default
    resourceVersion: "126975"
    uid: 345513c0-8a18-4892-957e-283bbf611b4a
  spec:
    host: host
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:40Z"
      message: 'host "host" did not admit the pod: UntoleratedTaint: host "host" has
        the taint gpu=true:NoExecute, which the pod does not tolerate'
      reason: Conflict
      status: "False"
      type: Scheduled
    message: 'host "host" did not admit the pod: UntoleratedTaint: host "host" has
      the taint gpu=true:NoExecute, which the pod does not tolerate'
    phase: Failed
    reason: UntoleratedTaint
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:bindingMode: {}
          f:maxLifetime: {}
          f:namespaces: {}
          f:reclaimPolicy: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: clusters
    resourceVersion: "98303"
    uid: 7847601c-65d3-42d5-8e51-c5695582545d
  spec:
    bindingMode: Immediate
    maxLifetime: 876000h0m0s
    namespaces:
    - '*'
    reclaimPolicy: Reuse
  status:
    claimed: 1
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-25T12:42:39Z"
    members: 1
    ready: 0
    waiting: 1
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:bindingMode: {}
          f:namespaces: {}
          f:provisioning: {}
          f:reclaimPolicy: {}
          f:template:
            .: {}
            f:capacity:
              .: {}
              f:storage: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: disks
    resourceVersion: "131071"
    uid: 5ae82f49-6454-4bc6-85ca-6e5f94211e6a
  spec:
    bindingMode: WaitForHost
    namespaces:
    - default
    provisioning: true
    reclaimPolicy: Clean
    template:
      capacity:
        storage: 1Gi
  status:
    claimed: 2
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-25T12:42:40Z"
    members: 2
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:bindingMode: {}
          f:maxSize: {}
          f:namespaces: {}
          f:reclaimPolicy: {}
          f:size: {}
          f:template:
            .: {}
            f:annotations:
              .: {}
              f:a: {}
            f:labels:
              .: {}
              f:os: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: spares
    resourceVersion: "61439"
    uid: 5d96a7a9-6129-40df-8fd2-e884be61bdcb
  spec:
    bindingMode: Immediate
    maxSize: 2
    namespaces:
    - '*'
    reclaimPolicy: Delete
    size: 1
    template:
      annotations:
        a: b
      labels:
        os: linux
  status:
    claimed: 0
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 1
    lastSyncTime: "2026-12-25T12:42:39Z"
    members: 1
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      claim.berth.dev/job: "7"
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    labels:
      os: linux
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:os: {}
        f:spec:
          f:details:
            .: {}
            f:url: {}
          f:initialState: {}
          f:pool: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: cluster
    resourceVersion: "81919"
    uid: 7250bf12-c682-42aa-9129-8212b7880c0c
  spec:
    details:
      url: https://cluster.example.com
    initialState: Hibernating
    pool: clusters
  status:
    claimRef:
      name: holder
      namespace: default
      uid: 38be2c7c-cba8-4421-9027-3b6bb23b6aab
    fencingToken: 19
    sequence: 131072
    state: Hibernating
    stateTime: "2026-12-25T12:42:39.575226Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:capacity:
            .: {}
            f:storage: {}
          f:hostSelector: {}
          f:initialState: {}
          f:pool: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: disk
    resourceVersion: "118782"
    uid: 35e4d3e1-21fd-44a8-b6a9-61fcb5f138f3
  spec:
    capacity:
      storage: 10Gi
    hostSelector:
      matchLabels:
        zone: a
    initialState: Running
    pool: disks
  status:
    claimRef:
      name: static
      namespace: default
      uid: 2c36fb78-9126-4377-b929-7efd46213bce
    fencingToken: 28
    sequence: 122880
    state: Running
    stateTime: "2026-12-25T12:42:39.544369Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-25T12:42:40Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: disks-xblm6jwg
    resourceVersion: "118783"
    uid: 465f7f72-3c54-48a9-bb11-b8793f943ac5
  spec:
    capacity:
      storage: 1Gi
    host: host
    initialState: Installing
    pool: disks
  status:
    claimRef:
      name: dynamic
      namespace: default
      uid: 8ea13592-2ff2-4055-b749-3988355b2e85
    fencingToken: 28
    sequence: 229376
    serverMade: true
    state: Installing
    stateTime: "2026-12-25T12:42:40.027915Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      a: b
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    labels:
      os: linux
    name: spares-cq9kzdkg
    resourceVersion: "61439"
    uid: e42c7764-5c64-46f8-a393-5e04d1812544
  spec:
    initialState: Installing
    pool: spares
  status:
    sequence: 114688
    serverMade: true
    state: Installing
    stateTime: "2026-12-25T12:42:39.434837Z"
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:pool: {}
          f:whenEmpty: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: dynamic
    namespace: default
    resourceVersion: "118783"
    uid: 8ea13592-2ff2-4055-b749-3988355b2e85
  spec:
    pool: disks
    whenEmpty: Wait
  status:
    boundTime: "2026-12-25T12:42:40.027915Z"
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:40Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 28
    lastSyncTime: "2026-12-25T12:42:40Z"
    member: disks-xblm6jwg
    phase: Bound
    sequence: 196608
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:leaseDuration: {}
          f:lifetime: {}
          f:memberAnnotations:
            .: {}
            f:claim.berth.dev/job: {}
          f:pool: {}
          f:selectors: {}
          f:whenEmpty: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: holder
    namespace: default
    resourceVersion: "81919"
    uid: 38be2c7c-cba8-4421-9027-3b6bb23b6aab
  spec:
    leaseDuration: 876000h0m0s
    lifetime: 876000h0m0s
    memberAnnotations:
      claim.berth.dev/job: "7"
    pool: clusters
    selectors:
    - matchExpressions:
      - key: os
        operator: In
        values:
        - linux
    whenEmpty: Refuse
  status:
    boundTime: "2026-12-25T12:42:39.687727Z"
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    details:
      url: https://cluster.example.com
    expiresAt: "2126-12-01T12:42:40Z"
    fencingToken: 19
    lastSyncTime: "2026-12-25T12:42:39Z"
    member: cluster
    phase: Bound
    renewTime: "2026-12-25T12:42:39.687727Z"
    sequence: 155648
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:pool: {}
          f:requests:
            .: {}
            f:storage: {}
          f:singlePod: {}
          f:whenEmpty: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: static
    namespace: default
    resourceVersion: "118782"
    uid: 2c36fb78-9126-4377-b929-7efd46213bce
  spec:
    pool: disks
    requests:
      storage: 5Gi
    singlePod: true
    whenEmpty: Wait
  status:
    boundTime: "2026-12-25T12:42:40.027915Z"
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:40Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-25T12:42:40Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-25T12:42:40Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 28
    lastSyncTime: "2026-12-25T12:42:40Z"
    member: disk
    phase: Bound
    sequence: 180224
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-25T12:42:39Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:pool: {}
          f:whenEmpty: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-25T12:42:39Z"
    name: waiter
    namespace: default
    resourceVersion: "90111"
    uid: 659d269f-bbdf-48ed-a3e9-a5de1c10433e
  spec:
    pool: clusters
    whenEmpty: Wait
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: pool "clusters" has no free member that satisfies the claim
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-25T12:42:39Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-25T12:42:39Z"
    phase: Pending
    sequence: 172032
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-25T12:42:40Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: rejected
    namespace: default
    uid: 345513c0-8a18-4892-957e-283bbf611b4a
  kind: Event
  lastTimestamp: "2026-12-25T12:42:40Z"
  message: 'host "host" did not admit the pod: UntoleratedTaint: host "host" has the
    taint gpu=true:NoExecute, which the pod does not tolerate'
  metadata:
    creationTimestamp: "2026-12-25T12:42:40Z"
    name: rejected.18f47fb37ba5b6a0
    namespace: default
    resourceVersion: "135167"
    uid: 7d0eb519-9552-4a7f-bba5-e172e170c75c
  reason: UntoleratedTaint
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
kind: List
metadata:
  resourceVersion: ""
