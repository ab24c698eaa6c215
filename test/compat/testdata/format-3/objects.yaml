apiVersion: v1
items:
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T23:53:27Z"
    generation: 1
    labels:
      zone: b
    name: busy
    resourceVersion: "241662"
    uid: 7271f21c-7176-4cac-8aa1-f26868885b2e
  spec:
    allocatable:
      cpu: "1"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "2"
    nodeUID: 2705819a-92ea-4ab1-960b-2583bbe51d1c
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:unschedulable: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T23:53:31Z"
    name: cordoned
    resourceVersion: "61439"
    uid: 11181f9a-5e0f-4525-a5c7-d96ea4c112fd
  spec:
    unschedulable: true
  status: {}
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: host
    resourceVersion: "241663"
    uid: c3bb7365-a945-4f48-8623-2c5e1e7bb8d0
  spec:
    allocatable:
      cpu: "2"
      memory: 16Gi
    taints:
    - effect: NoExecute
      key: gpu
      timeAdded: "2026-12-30T23:53:31Z"
      value: "true"
  status:
    allocated:
      cpu: "2"
      memory: 1Gi
      pods: "2"
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T23:53:27Z"
    generation: 1
    labels:
      zone: a
    name: node
    resourceVersion: "53246"
    uid: f4994174-6f07-4964-b271-51cecfe66f80
  spec:
    allocatable:
      cpu: "4"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "1"
    nodeUID: dd5083ac-8fa3-4795-a88f-2e6844b2eff9
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: small
    resourceVersion: "241661"
    uid: 2a9c4573-af9e-468c-ac3a-58ed8688eceb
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
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: gang-0
    namespace: default
    resourceVersion: "143358"
    uid: 5baaab90-3985-46d9-95c4-1d4dcbc5565c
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
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: gang-1
    namespace: default
    resourceVersion: "143359"
    uid: 0d9380dc-1071-4219-8403-971061a609a1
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
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: late
    namespace: default
    resourceVersion: "147455"
    uid: 759b1968-1163-471e-9778-03b363f77adb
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
    creationTimestamp: "2026-12-30T23:53:27Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: preemptor
    namespace: default
    resourceVersion: "36863"
    uid: e14243ad-a7dd-4dca-8f48-f201e2935ca0
  spec:
    host: busy
    priority: 10
    record: true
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
      deadline: "2126-12-06T23:53:27.970100Z"
      delivery: Pending
      gang: 4aa71053-2abf-4bbf-943b-94e927ca9af6
      labels:
        app: db
      name: preemptor
      nodeUID: 2705819a-92ea-4ab1-960b-2583bbe51d1c
      resourceVersion: "240"
      uid: e496b856-7953-4400-9068-0a35f7688c43
      victims:
      - name: filler
        namespace: default
        uid: 25e0ceb3-ab0f-4898-a221-363403d90234
      whenBroken: Delete
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:27Z"
      message: the pod's victims have not all gone yet
      reason: WaitingForVictims
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-30T23:53:27Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-30T23:53:28Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    annotations:
      example.com/task: t-1
    creationTimestamp: "2026-12-30T23:53:27Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: real
    namespace: default
    resourceVersion: "32767"
    uid: 3e92f128-592b-46ca-8c35-ff9099be7650
  spec:
    host: node
    record: true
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
      gang: c2055e0c-39c6-4c89-8935-3d6f14ad102e
      name: real
      nodeUID: dd5083ac-8fa3-4795-a88f-2e6844b2eff9
      reservations:
      - claim: data
        claimUID: f716d240-ffc8-4029-8866-342178bff9b6
        volume: volume
      resourceVersion: "236"
      uid: e9fe13b0-57e9-45dd-a87a-4522cbb01753
      volumeClaims:
      - data
      volumesRequested: true
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:27Z"
      message: the cluster has not yet bound all of the pod's claims
      reason: WaitingForVolumes
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-30T23:53:27Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-30T23:53:27Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:host: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-30T23:53:31Z"
    name: rejected
    namespace: default
    resourceVersion: "151551"
    uid: bbe02e1d-6113-4b28-bfff-63e0f5ea0d36
  spec:
    host: host
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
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
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: urgent
    namespace: default
    resourceVersion: "212991"
    uid: 461dedc0-363e-437a-8382-a8c0c6822473
  spec:
    host: small
    priority: 10
    requests:
      cpu: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: victim
    namespace: default
    resourceVersion: "212990"
    uid: 2160c08d-f2c0-4033-8e5d-6ff344be6486
  spec:
    host: small
    requests:
      cpu: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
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
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: clusters
    resourceVersion: "229375"
    uid: 9da69da9-f0b8-4df4-9066-538e3ade42fd
  spec:
    bindingMode: Immediate
    maxLifetime: 876000h0m0s
    namespaces:
    - '*'
    reclaimPolicy: Reuse
  status:
    claimed: 1
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-30T23:53:32Z"
    members: 1
    ready: 0
    waiting: 1
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: disks
    resourceVersion: "176127"
    uid: 47753786-13b0-45eb-ba84-512d665d0488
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
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-30T23:53:31Z"
    members: 2
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: phones
    resourceVersion: "196607"
    uid: 6127a826-fa64-46d1-907f-499a9808a960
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
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-30T23:53:31Z"
    members: 2
    ready: 0
    waiting: 2
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: spares
    resourceVersion: "86015"
    uid: b5ecf6a5-5b8d-4ee8-af77-ad5ddf0fd3ee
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
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 1
    lastSyncTime: "2026-12-30T23:53:31Z"
    members: 1
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      claim.berth.dev/job: "7"
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: cluster
    resourceVersion: "98303"
    uid: be30f643-1371-46ee-8efc-962c4da1c931
  spec:
    details:
      url: https://cluster.example.com
    initialState: Hibernating
    pool: clusters
  status:
    claimRef:
      name: holder
      namespace: default
      uid: 83f2421a-68c2-4080-a69a-28c4a80a9955
    fencingToken: 1572460550500
    history:
    - claim: default/holder
      from: "2026-12-30T23:53:31.593738Z"
      user: berth-admin
    sequence: 180224
    state: Hibernating
    stateTime: "2026-12-30T23:53:31.547047Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: disk
    resourceVersion: "143358"
    uid: e15534a2-2d78-4e1e-b511-9a99a4facb16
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
      uid: 69c6916c-d542-4a7a-a798-b6d7a690dab1
    fencingToken: 1572460550511
    history:
    - claim: default/static
      from: "2026-12-30T23:53:31.736480Z"
      user: berth-admin
    sequence: 172032
    state: Running
    stateTime: "2026-12-30T23:53:31.540017Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: disks-5j2b4ctx
    resourceVersion: "143359"
    uid: a0a7adef-a4bd-4829-8da6-23061a2131a4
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
      uid: 294720df-5a25-468a-bc46-36c480587e79
    fencingToken: 1572460550511
    history:
    - claim: default/dynamic
      from: "2026-12-30T23:53:31.736480Z"
      user: berth-admin
    sequence: 278528
    serverMade: true
    state: Installing
    stateTime: "2026-12-30T23:53:31.736480Z"
    templateHash: 803da8ee0a52a2d6
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: phone-0
    resourceVersion: "237567"
    uid: 2ea27b11-541b-4a73-b2da-cfdeeaf1bb8b
  spec:
    initialState: Running
    pool: phones
  status:
    claimRef:
      name: served-0
      namespace: default
      uid: fe2ddbd8-89aa-4e1b-8297-0478a9fb51c7
    fencingToken: 1572460550522
    history:
    - claim: default/served-0
      from: "2026-12-30T23:53:31.831712Z"
      user: berth-admin
    report: it smokes
    sequence: 327680
    state: Running
    stateTime: "2026-12-30T23:53:31.771612Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: phone-1
    resourceVersion: "188415"
    uid: f4ad8578-fcab-4941-b8e3-939307b19416
  spec:
    initialState: Running
    pool: phones
    unschedulable: true
  status:
    claimRef:
      name: served-1
      namespace: default
      uid: e01e6978-7015-4db0-b930-1d66d88151f0
    fencingToken: 1572460550522
    history:
    - claim: default/served-1
      from: "2026-12-30T23:53:31.831712Z"
      user: berth-admin
    sequence: 344064
    state: Running
    stateTime: "2026-12-30T23:53:31.790351Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      a: b
    creationTimestamp: "2026-12-30T23:53:31Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    labels:
      os: linux
    name: spares-7sr69drp
    resourceVersion: "86015"
    uid: 15e8b422-a443-431c-a681-8bb9e06bbd81
  spec:
    initialState: Installing
    pool: spares
  status:
    sequence: 163840
    serverMade: true
    state: Installing
    stateTime: "2026-12-30T23:53:31.481410Z"
    templateHash: 67b92199e4afdd97
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: dynamic
    namespace: default
    resourceVersion: "143359"
    uid: 294720df-5a25-468a-bc46-36c480587e79
  spec:
    pool: disks
    whenEmpty: Wait
  status:
    boundTime: "2026-12-30T23:53:31.736480Z"
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1572460550511
    lastSyncTime: "2026-12-30T23:53:31Z"
    member: disks-5j2b4ctx
    phase: Bound
    requestedBy: berth-admin
    sequence: 237568
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: holder
    namespace: default
    resourceVersion: "98303"
    uid: 83f2421a-68c2-4080-a69a-28c4a80a9955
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
    boundTime: "2026-12-30T23:53:31.593738Z"
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    details:
      url: https://cluster.example.com
    expiresAt: "2126-12-06T23:53:32Z"
    fencingToken: 1572460550500
    gracefulEndTime: "2126-12-06T23:53:32Z"
    lastSyncTime: "2026-12-30T23:53:31Z"
    member: cluster
    phase: Bound
    renewTime: "2026-12-30T23:53:31.593738Z"
    requestedBy: berth-admin
    sequence: 188416
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: served-0
    namespace: default
    resourceVersion: "188414"
    uid: fe2ddbd8-89aa-4e1b-8297-0478a9fb51c7
  spec:
    leaseDuration: 876000h0m0s
    pool: phones
    priority: 5
    whenEmpty: Wait
  status:
    boundTime: "2026-12-30T23:53:31.831712Z"
    claimSet: served
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    expiresAt: "2126-12-06T23:53:32Z"
    fencingToken: 1572460550522
    lastSyncTime: "2026-12-30T23:53:31Z"
    member: phone-0
    phase: Bound
    renewTime: "2026-12-30T23:53:31.831712Z"
    requestedBy: berth-admin
    sequence: 368640
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: served-1
    namespace: default
    resourceVersion: "188415"
    uid: e01e6978-7015-4db0-b930-1d66d88151f0
  spec:
    leaseDuration: 876000h0m0s
    member: phone-1
    pool: phones
    whenEmpty: Wait
  status:
    boundTime: "2026-12-30T23:53:31.831712Z"
    claimSet: served
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    expiresAt: "2126-12-06T23:53:32Z"
    fencingToken: 1572460550522
    ignoresCordon: true
    lastSyncTime: "2026-12-30T23:53:31Z"
    member: phone-1
    phase: Bound
    renewTime: "2026-12-30T23:53:31.831712Z"
    requestedBy: berth-admin
    sequence: 368640
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: static
    namespace: default
    resourceVersion: "143358"
    uid: 69c6916c-d542-4a7a-a798-b6d7a690dab1
  spec:
    pool: disks
    requests:
      storage: 5Gi
    singlePod: true
    whenEmpty: Wait
  status:
    boundTime: "2026-12-30T23:53:31.736480Z"
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1572460550511
    lastSyncTime: "2026-12-30T23:53:31Z"
    member: disk
    phase: Bound
    requestedBy: berth-admin
    sequence: 229376
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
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
      time: "2026-12-30T23:53:31Z"
    name: waiter
    namespace: default
    resourceVersion: "110591"
    uid: c1376e04-947b-4a82-93f7-0ec974c2e0f8
  spec:
    pool: clusters
    whenEmpty: Wait
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: pool "clusters" has no free member that satisfies the claim
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-30T23:53:31Z"
    phase: Pending
    requestedBy: berth-admin
    sequence: 212992
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: waiting-0
    namespace: default
    resourceVersion: "192510"
    uid: 46f6fa21-66d3-4d43-8b18-bc6545a44bf9
  spec:
    leaseDuration: 876000h0m0s
    pool: phones
    whenEmpty: Wait
  status:
    claimSet: waiting
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: set "waiting" cannot have a member for each of its claims yet, or the
        namespace holds as many as the pool's maxPerNamespace allows
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    expiresAt: "2126-12-06T23:53:32Z"
    lastSyncTime: "2026-12-30T23:53:31Z"
    phase: Pending
    renewTime: "2026-12-30T23:53:31.844705Z"
    requestedBy: berth-admin
    sequence: 376832
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: waiting-1
    namespace: default
    resourceVersion: "192511"
    uid: b0b6ab60-7216-43c6-9eda-3c10ae63dc88
  spec:
    leaseDuration: 876000h0m0s
    member: phone-1
    pool: phones
    whenEmpty: Wait
  status:
    claimSet: waiting
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: set "waiting" cannot have a member for each of its claims yet, or the
        namespace holds as many as the pool's maxPerNamespace allows
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-30T23:53:31Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    expiresAt: "2126-12-06T23:53:32Z"
    ignoresCordon: true
    lastSyncTime: "2026-12-30T23:53:31Z"
    phase: Pending
    renewTime: "2026-12-30T23:53:31.844705Z"
    requestedBy: berth-admin
    sequence: 376832
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T23:53:31Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: rejected
    namespace: default
    uid: bbe02e1d-6113-4b28-bfff-63e0f5ea0d36
  kind: Event
  lastTimestamp: "2026-12-30T23:53:31Z"
  message: 'host "host" did not admit the pod: UntoleratedTaint: host "host" has the
    taint gpu=true:NoExecute, which the pod does not tolerate'
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    name: rejected.18f62d362519ef0e
    namespace: default
    resourceVersion: "155647"
    uid: 5b7189d8-c76e-4859-ab94-5008fe174816
  reason: UntoleratedTaint
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-30T23:53:31Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: victim
    namespace: default
    uid: 2160c08d-f2c0-4033-8e5d-6ff344be6486
  kind: Event
  lastTimestamp: "2026-12-30T23:53:31Z"
  message: preempted from host "small" by a pod of higher priority
  metadata:
    creationTimestamp: "2026-12-30T23:53:31Z"
    name: victim.18f62d36310e9d7c
    namespace: default
    resourceVersion: "217087"
    uid: 25844413-1f54-4aac-a35c-b04adac6782c
  reason: Preempted
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
kind: List
metadata:
  resourceVersion: ""
