apiVersion: v1
items:
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T08:12:43Z"
    generation: 1
    labels:
      zone: b
    name: busy
    resourceVersion: "61439"
    uid: 37ef3bd1-8976-46e9-b7fa-877254662473
  spec:
    allocatable:
      cpu: "1"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "2"
    nodeUID: 58f25dbc-1300-4e43-af9b-2f9f180ec7fc
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:unschedulable: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: cordoned
    resourceVersion: "69631"
    uid: 280c6db1-a697-43ca-b796-be401dd93d16
  spec:
    unschedulable: true
  status: {}
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: host
    resourceVersion: "245759"
    uid: 6745993b-38b4-45bc-92c7-93029227377a
  spec:
    allocatable:
      cpu: "2"
      memory: 16Gi
    taints:
    - effect: NoExecute
      key: gpu
      timeAdded: "2026-12-30T08:12:46Z"
      value: "true"
  status:
    allocated:
      cpu: "2"
      memory: 1Gi
      pods: "2"
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T08:12:43Z"
    generation: 1
    labels:
      zone: a
    name: node
    resourceVersion: "40959"
    uid: fba250be-3335-4121-888d-74bf6e5dd2cc
  spec:
    allocatable:
      cpu: "4"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "1"
    nodeUID: 0b03f540-cfed-4373-a62e-f897984eecea
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:allocatable:
            .: {}
            f:cpu: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: small
    resourceVersion: "245758"
    uid: 3dd977d3-4ae8-4c05-8be8-6a150758bb2d
  spec:
    allocatable:
      cpu: "1"
  status:
    allocated:
      cpu: "1"
      pods: "1"
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    annotations:
      example.com/task: t-2
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: gang-0
    namespace: default
    resourceVersion: "147454"
    uid: 83aefd9a-40b8-434f-9d42-49d85fac89be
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
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: gang-1
    namespace: default
    resourceVersion: "147455"
    uid: 75ec3580-eb26-45f7-b4b8-08bc3d169a3f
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
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T08:12:44Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: held
    namespace: default
    resourceVersion: "53247"
    uid: 77553f9a-7a38-40ba-9d49-3bd717239ffa
  spec:
    host: busy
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
    clusterPod:
      delivery: Held
      holds:
      - host: busy
        renewTime: "2026-12-30T08:12:44.995869Z"
      name: held
      resourceVersion: "243"
      uid: 5f5972a8-10ba-40e4-9e04-e0f6ad9e2ef7
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:44Z"
      message: the guard has let a write through, and the pod is not yet seen on its
        node
      reason: Held
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-30T08:12:44Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: late
    namespace: default
    resourceVersion: "151551"
    uid: 30c6ac93-8529-4a77-9248-a1867850c573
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
    creationTimestamp: "2026-12-30T08:12:44Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: preemptor
    namespace: default
    resourceVersion: "36863"
    uid: 121a6094-e040-49d8-843f-5cab80189265
  spec:
    host: busy
    priority: 10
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
    bindingSet: preemptor
    clusterPod:
      antiAffinity:
      - labelSelector:
          matchLabels:
            app: db
        topologyKey: zone
      deadline: "2126-12-06T08:12:44.125157Z"
      delivery: Pending
      gang: f4d3f6b6-7190-4d00-8a96-73b869b7909c
      labels:
        app: db
      name: preemptor
      nodeUID: 58f25dbc-1300-4e43-af9b-2f9f180ec7fc
      resourceVersion: "242"
      uid: 84b80c24-cbc7-4af6-8e05-e2c417b806f8
      victims:
      - name: filler
        namespace: default
        uid: 7ea5694e-e539-4947-95ac-0dd16a9c416e
      whenBroken: Delete
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:44Z"
      message: the pod's victims have not all gone yet
      reason: WaitingForVictims
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-30T08:12:44Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-30T08:12:44Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    annotations:
      example.com/task: t-1
    creationTimestamp: "2026-12-30T08:12:44Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: real
    namespace: default
    resourceVersion: "28671"
    uid: 4c6a50d1-9868-4c11-9513-7e7fab8aef03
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
      gang: cef1214e-7dd8-4b01-ba37-8150a157768b
      name: real
      nodeUID: 0b03f540-cfed-4373-a62e-f897984eecea
      reservations:
      - claim: data
        claimUID: 567d6206-9cb8-48a0-a200-be2a6b62282c
        volume: volume
      resourceVersion: "238"
      uid: 4f5f2e5a-84b2-4715-b8de-0660ebae54c1
      volumeClaims:
      - data
      volumesRequested: true
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:44Z"
      message: the cluster has not yet bound all of the pod's claims
      reason: WaitingForVolumes
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-30T08:12:44Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-30T08:12:44Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:host: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: rejected
    namespace: default
    resourceVersion: "155647"
    uid: 76fc135b-e92c-4ca3-b7d4-85090b64e168
  spec:
    host: host
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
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
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    generation: 2
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:priority: {}
          f:requests:
            .: {}
            f:cpu: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: urgent
    namespace: default
    resourceVersion: "217087"
    uid: 73e0e044-f00b-48d8-91c3-39b4d2fef7be
  spec:
    host: small
    priority: 10
    requests:
      cpu: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:host: {}
          f:requests:
            .: {}
            f:cpu: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: victim
    namespace: default
    resourceVersion: "217086"
    uid: 48c00c86-41b4-48db-b927-bc181bc76f17
  spec:
    host: small
    requests:
      cpu: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    message: preempted from host "small" by a pod of higher priority
    phase: Failed
    reason: Preempted
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: clusters
    resourceVersion: "233471"
    uid: c05102bb-c418-4780-acba-a0c039037c67
  spec:
    bindingMode: Immediate
    maxLifetime: 876000h0m0s
    namespaces:
    - '*'
    reclaimPolicy: Reuse
  status:
    claimed: 1
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-30T08:12:47Z"
    members: 1
    ready: 0
    waiting: 1
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: disks
    resourceVersion: "188415"
    uid: b9c58d3a-e39c-4b0a-be36-b4b26ded1cc9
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
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-30T08:12:46Z"
    members: 2
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:bindingMode: {}
          f:choice: {}
          f:defaultLeaseDuration: {}
          f:deleteBrokenAfter: {}
          f:deleteClaimsAfter: {}
          f:maxByNamespace:
            .: {}
            f:other: {}
          f:maxPerNamespace: {}
          f:maxPriority: {}
          f:namespaces: {}
          f:reclaimPolicy: {}
          f:rollout: {}
          f:template:
            .: {}
            f:finalizers: {}
          f:timeouts:
            .: {}
            f:Cleaning: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: phones
    resourceVersion: "212991"
    uid: 85dd1c98-0921-4a9e-9628-1d91eac1d209
  spec:
    bindingMode: Immediate
    choice: LeastRecentlyUsed
    defaultLeaseDuration: 876000h0m0s
    deleteBrokenAfter: 876000h0m0s
    deleteClaimsAfter: 876000h0m0s
    maxByNamespace:
      other: 1
    maxPerNamespace: 8
    maxPriority: 5
    namespaces:
    - '*'
    reclaimPolicy: Clean
    rollout: Replace
    template:
      finalizers:
      - example.com/teardown
    timeouts:
      Cleaning: 876000h0m0s
  status:
    claimed: 2
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-30T08:12:46Z"
    members: 2
    ready: 0
    waiting: 2
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: spares
    resourceVersion: "94207"
    uid: 727d37db-ec36-4479-92a3-cf80ec3bb291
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
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 1
    lastSyncTime: "2026-12-30T08:12:46Z"
    members: 1
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      claim.berth.dev/job: "7"
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: cluster
    resourceVersion: "106495"
    uid: e6eec239-6dbb-43fc-ab29-221e656cd647
  spec:
    details:
      url: https://cluster.example.com
    initialState: Hibernating
    pool: clusters
  status:
    claimRef:
      name: holder
      namespace: default
      uid: 614294f8-4897-49a4-990d-e3b01352151b
    fencingToken: 1569638317950
    history:
    - claim: default/holder
      from: "2026-12-30T08:12:46.768464Z"
      user: berth-admin
    sequence: 196608
    state: Hibernating
    stateTime: "2026-12-30T08:12:46.746656Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: disk
    resourceVersion: "147454"
    uid: bda802b4-ca5c-45ef-88c0-95a08b27222b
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
      uid: d1469269-3d29-4390-917a-c0662aff8371
    fencingToken: 1569638317960
    history:
    - claim: default/static
      from: "2026-12-30T08:12:46.846052Z"
      user: berth-admin
    sequence: 188416
    state: Running
    stateTime: "2026-12-30T08:12:46.742172Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: disks-2wdcqmjv
    resourceVersion: "147455"
    uid: 20170793-156c-4229-bc85-7a71ce43cdd7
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
      uid: 739dd28c-a12d-4111-b804-0c727fe900ff
    fencingToken: 1569638317960
    history:
    - claim: default/dynamic
      from: "2026-12-30T08:12:46.846052Z"
      user: berth-admin
    sequence: 286720
    serverMade: true
    state: Installing
    stateTime: "2026-12-30T08:12:46.846052Z"
    templateHash: 803da8ee0a52a2d6
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    - example.com/teardown
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:initialState: {}
          f:pool: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: phone-0
    resourceVersion: "241663"
    uid: 6d9531b1-ca3f-4727-9623-ce27a10de761
  spec:
    initialState: Running
    pool: phones
  status:
    claimRef:
      name: served-0
      namespace: default
      uid: 31bc5aa8-5786-4d79-9bec-5de50db95bef
    fencingToken: 1569638317971
    history:
    - claim: default/served-0
      from: "2026-12-30T08:12:46.885452Z"
      user: berth-admin
    report: it smokes
    sequence: 335872
    state: Running
    stateTime: "2026-12-30T08:12:46.863888Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    - example.com/teardown
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:initialState: {}
          f:pool: {}
          f:unschedulable: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: phone-1
    resourceVersion: "192511"
    uid: e966951f-e011-40af-8b22-0105b2e7abe2
  spec:
    initialState: Running
    pool: phones
    unschedulable: true
  status:
    claimRef:
      name: served-1
      namespace: default
      uid: 3a4805ca-180a-4042-826b-ede701852e27
    fencingToken: 1569638317971
    history:
    - claim: default/served-1
      from: "2026-12-30T08:12:46.885452Z"
      user: berth-admin
    sequence: 352256
    state: Running
    stateTime: "2026-12-30T08:12:46.867079Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      a: b
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    labels:
      os: linux
    name: spares-6p8fgdmn
    resourceVersion: "94207"
    uid: 70e75d56-4181-4c31-9ce7-21d4963ef1ce
  spec:
    initialState: Installing
    pool: spares
  status:
    sequence: 180224
    serverMade: true
    state: Installing
    stateTime: "2026-12-30T08:12:46.724350Z"
    templateHash: 67b92199e4afdd97
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: dynamic
    namespace: default
    resourceVersion: "147455"
    uid: 739dd28c-a12d-4111-b804-0c727fe900ff
  spec:
    pool: disks
    whenEmpty: Wait
  status:
    boundTime: "2026-12-30T08:12:46.846052Z"
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1569638317960
    lastSyncTime: "2026-12-30T08:12:46Z"
    member: disks-2wdcqmjv
    phase: Bound
    requestedBy: berth-admin
    sequence: 245760
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
          f:terminationGracePeriodSeconds: {}
          f:whenEmpty: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T08:12:46Z"
    name: holder
    namespace: default
    resourceVersion: "106495"
    uid: 614294f8-4897-49a4-990d-e3b01352151b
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
    terminationGracePeriodSeconds: 1
    whenEmpty: Refuse
  status:
    boundTime: "2026-12-30T08:12:46.768464Z"
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    details:
      url: https://cluster.example.com
    expiresAt: "2126-12-06T08:12:47Z"
    fencingToken: 1569638317950
    gracefulEndTime: "2126-12-06T08:12:47Z"
    lastSyncTime: "2026-12-30T08:12:46Z"
    member: cluster
    phase: Bound
    renewTime: "2026-12-30T08:12:46.768464Z"
    requestedBy: berth-admin
    sequence: 204800
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: served-0
    namespace: default
    resourceVersion: "192510"
    uid: 31bc5aa8-5786-4d79-9bec-5de50db95bef
  spec:
    leaseDuration: 876000h0m0s
    pool: phones
    priority: 5
    whenEmpty: Wait
  status:
    boundTime: "2026-12-30T08:12:46.885452Z"
    claimSet: served
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    expiresAt: "2126-12-06T08:12:47Z"
    fencingToken: 1569638317971
    lastSyncTime: "2026-12-30T08:12:46Z"
    member: phone-0
    phase: Bound
    renewTime: "2026-12-30T08:12:46.885452Z"
    requestedBy: berth-admin
    sequence: 376832
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: served-1
    namespace: default
    resourceVersion: "192511"
    uid: 3a4805ca-180a-4042-826b-ede701852e27
  spec:
    leaseDuration: 876000h0m0s
    member: phone-1
    pool: phones
    whenEmpty: Wait
  status:
    boundTime: "2026-12-30T08:12:46.885452Z"
    claimSet: served
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    expiresAt: "2126-12-06T08:12:47Z"
    fencingToken: 1569638317971
    ignoresCordon: true
    lastSyncTime: "2026-12-30T08:12:46Z"
    member: phone-1
    phase: Bound
    renewTime: "2026-12-30T08:12:46.885452Z"
    requestedBy: berth-admin
    sequence: 376832
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: static
    namespace: default
    resourceVersion: "147454"
    uid: d1469269-3d29-4390-917a-c0662aff8371
  spec:
    pool: disks
    requests:
      storage: 5Gi
    singlePod: true
    whenEmpty: Wait
  status:
    boundTime: "2026-12-30T08:12:46.846052Z"
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1569638317960
    lastSyncTime: "2026-12-30T08:12:46Z"
    member: disk
    phase: Bound
    requestedBy: berth-admin
    sequence: 237568
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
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
      time: "2026-12-30T08:12:46Z"
    name: waiter
    namespace: default
    resourceVersion: "114687"
    uid: a0c88601-b33f-4759-b3cf-f6d4c53d04f4
  spec:
    pool: clusters
    whenEmpty: Wait
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: pool "clusters" has no free member that satisfies the claim
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-30T08:12:46Z"
    phase: Pending
    requestedBy: berth-admin
    sequence: 221184
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: waiting-0
    namespace: default
    resourceVersion: "196606"
    uid: 06bf8d72-5878-4e09-a872-6f40248858b6
  spec:
    leaseDuration: 876000h0m0s
    pool: phones
    whenEmpty: Wait
  status:
    claimSet: waiting
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: set "waiting" cannot have a member for each of its claims yet, or the
        namespace holds as many as the pool's maxPerNamespace allows
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    expiresAt: "2126-12-06T08:12:47Z"
    lastSyncTime: "2026-12-30T08:12:46Z"
    phase: Pending
    renewTime: "2026-12-30T08:12:46.890373Z"
    requestedBy: berth-admin
    sequence: 385024
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: waiting-1
    namespace: default
    resourceVersion: "196607"
    uid: f7c96699-f727-4554-8817-2dfc22d9ee77
  spec:
    leaseDuration: 876000h0m0s
    member: phone-1
    pool: phones
    whenEmpty: Wait
  status:
    claimSet: waiting
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: set "waiting" cannot have a member for each of its claims yet, or the
        namespace holds as many as the pool's maxPerNamespace allows
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T08:12:46Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    expiresAt: "2126-12-06T08:12:47Z"
    ignoresCordon: true
    lastSyncTime: "2026-12-30T08:12:46Z"
    phase: Pending
    renewTime: "2026-12-30T08:12:46.890373Z"
    requestedBy: berth-admin
    sequence: 385024
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T08:12:46Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: rejected
    namespace: default
    uid: 76fc135b-e92c-4ca3-b7d4-85090b64e168
  kind: Event
  lastTimestamp: "2026-12-30T08:12:46Z"
  message: 'host "host" did not admit the pod: UntoleratedTaint: host "host" has the
    taint gpu=true:NoExecute, which the pod does not tolerate'
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    name: rejected.18f5f9e00b07ad8c
    namespace: default
    resourceVersion: "163839"
    uid: 9c294b95-c2e3-455c-9a33-d69598353b46
  reason: UntoleratedTaint
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T08:12:46Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: victim
    namespace: default
    uid: 48c00c86-41b4-48db-b927-bc181bc76f17
  kind: Event
  lastTimestamp: "2026-12-30T08:12:46Z"
  message: preempted from host "small" by a pod of higher priority
  metadata:
    creationTimestamp: "2026-12-30T08:12:46Z"
    name: victim.18f5f9e00ef7b3ee
    namespace: default
    resourceVersion: "221183"
    uid: ec16f770-0db0-446c-900c-452944309abc
  reason: Preempted
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
kind: List
metadata:
  resourceVersion: ""
