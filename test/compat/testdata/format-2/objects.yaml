apiVersion: v1
items:
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-26T09:21:30Z"
    generation: 1
    labels:
      zone: b
    name: busy
    resourceVersion: "57343"
    uid: d3fcf8e2-7bd6-48fd-a8f3-169a402cf02b
  spec:
    allocatable:
      cpu: "1"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "2"
    nodeUID: 92fc9f1f-1c6d-4bd8-afa2-405b96be3f43
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:unschedulable: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-26T09:21:32Z"
    name: cordoned
    resourceVersion: "65535"
    uid: edcfff18-f770-4e39-a7ab-528b682a8a02
  spec:
    unschedulable: true
  status: {}
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: host
    resourceVersion: "212990"
    uid: 9014cf87-3a4c-494f-b019-7f598887fbf5
  spec:
    allocatable:
      cpu: "2"
      memory: 16Gi
    taints:
    - effect: NoExecute
      key: gpu
      timeAdded: "2026-12-26T09:21:32Z"
      value: "true"
  status:
    allocated:
      cpu: "2"
      memory: 1Gi
      pods: "2"
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-26T09:21:30Z"
    generation: 1
    labels:
      zone: a
    name: node
    resourceVersion: "49151"
    uid: 505d3b28-2bdc-40c7-894b-d67ce09d4ff3
  spec:
    allocatable:
      cpu: "4"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "1"
    nodeUID: c244cda7-2d6d-495d-8a17-83caeb3a8002
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-26T09:21:33Z"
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
      time: "2026-12-26T09:21:33Z"
    name: small
    resourceVersion: "212991"
    uid: 845b880e-822e-4776-ba7e-444ebe669c23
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
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: gang-0
    namespace: default
    resourceVersion: "143358"
    uid: 91a38250-a3c2-467e-a30f-abacb011bb42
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
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: gang-1
    namespace: default
    resourceVersion: "143359"
    uid: cab686ed-d0c5-46ea-b3b1-fd0c3fe762af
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
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-26T09:21:31Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: held
    namespace: default
    resourceVersion: "45055"
    uid: adf4a9ab-dc2a-4f9c-bba1-4d3eb840e1b3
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
        renewTime: "2026-12-26T09:21:31.250236Z"
      name: held
      resourceVersion: "228"
      uid: 8620155a-0533-4202-9206-b118aaf7fc9b
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:31Z"
      message: the guard has let a write through, and the pod is not yet seen on its
        node
      reason: Held
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-26T09:21:31Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: late
    namespace: default
    resourceVersion: "147455"
    uid: 7a084976-a78d-4bd1-9dcb-b9f56a45f409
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
    creationTimestamp: "2026-12-26T09:21:30Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: preemptor
    namespace: default
    resourceVersion: "36863"
    uid: dbb08fde-2c39-4e95-a759-fc2a81bc0e7f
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
      deadline: "2126-12-02T09:21:30.476415Z"
      delivery: Pending
      gang: 50f5f454-9460-42d8-9502-96b042b04e75
      labels:
        app: db
      name: preemptor
      resourceVersion: "227"
      uid: 1d2e019d-7a89-4d10-b5a2-613e2cc5e0fb
      victims:
      - name: filler
        namespace: default
        uid: dd907ce9-6a8c-49e9-8048-bdf244af5b82
      whenBroken: Delete
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:30Z"
      message: the pod's victims have not all gone yet
      reason: WaitingForVictims
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-26T09:21:30Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-26T09:21:30Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    annotations:
      example.com/task: t-1
    creationTimestamp: "2026-12-26T09:21:30Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: real
    namespace: default
    resourceVersion: "32767"
    uid: fddb8f2c-7dde-4cf2-af77-f09baeb3af56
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
      attachments:
      - claim: data
        driver: kubernetes.io/no-provisioner
        handle: claim default/data
      delivery: Pending
      gang: e1293653-3386-4eec-8d95-a01c1abc56d3
      name: real
      reservations:
      - claim: data
        claimUID: a3ef8272-3089-484e-8d45-85ad992ad39a
        volume: volume
      resourceVersion: "223"
      uid: de456374-6a2b-4637-9621-ea96fd209d90
      volumeClaims:
      - data
      volumesRequested: true
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:30Z"
      message: the cluster has not yet bound all of the pod's claims
      reason: WaitingForVolumes
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-26T09:21:30Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-26T09:21:30Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:host: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-26T09:21:32Z"
    name: rejected
    namespace: default
    resourceVersion: "151551"
    uid: 41521868-3c65-422f-9d8c-278f13a2fc80
  spec:
    host: host
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:32Z"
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
    creationTimestamp: "2026-12-26T09:21:33Z"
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
      time: "2026-12-26T09:21:33Z"
    name: urgent
    namespace: default
    resourceVersion: "204799"
    uid: 0dd86ec4-68d4-465d-8fe8-12452a7fc181
  spec:
    host: small
    priority: 10
    requests:
      cpu: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-26T09:21:33Z"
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
      time: "2026-12-26T09:21:33Z"
    name: victim
    namespace: default
    resourceVersion: "204798"
    uid: 85d22106-9847-4f68-8a0c-75df45a32b9f
  spec:
    host: small
    requests:
      cpu: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:33Z"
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
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: clusters
    resourceVersion: "139263"
    uid: 094d35cc-0957-4417-842f-79c89027a935
  spec:
    bindingMode: Immediate
    maxLifetime: 876000h0m0s
    namespaces:
    - '*'
    reclaimPolicy: Reuse
  status:
    claimed: 1
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-26T09:21:32Z"
    members: 1
    ready: 0
    waiting: 1
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: disks
    resourceVersion: "159743"
    uid: cbb0348b-d7ff-4ac9-9148-baa30aa964b7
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
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-26T09:21:32Z"
    members: 2
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
          f:deleteBrokenAfter: {}
          f:deleteClaimsAfter: {}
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
      time: "2026-12-26T09:21:32Z"
    name: phones
    resourceVersion: "192511"
    uid: ccd4e3ae-6613-44e1-9da2-88413d2f0989
  spec:
    bindingMode: Immediate
    choice: LeastRecentlyUsed
    deleteBrokenAfter: 876000h0m0s
    deleteClaimsAfter: 876000h0m0s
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
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-26T09:21:33Z"
    members: 2
    ready: 0
    waiting: 2
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: spares
    resourceVersion: "90111"
    uid: 31349c73-d9a7-43c4-989b-42f7fd1ec649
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
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 1
    lastSyncTime: "2026-12-26T09:21:32Z"
    members: 1
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      claim.berth.dev/job: "7"
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: cluster
    resourceVersion: "110591"
    uid: 7a324aa7-a155-4505-8982-b3078ed0ba6f
  spec:
    details:
      url: https://cluster.example.com
    initialState: Hibernating
    pool: clusters
  status:
    claimRef:
      name: holder
      namespace: default
      uid: a7be4de7-7db3-4f94-bf48-3271b088c67c
    fencingToken: 1552564406875
    history:
    - claim: default/holder
      from: "2026-12-26T09:21:32.887245Z"
      user: berth-admin
    sequence: 188416
    state: Hibernating
    stateTime: "2026-12-26T09:21:32.859736Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: disk
    resourceVersion: "143358"
    uid: 3eb276e2-767b-4ffe-9fa3-ac631160cc96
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
      uid: f9bdbe1b-90ef-46b5-b098-304232f475fd
    fencingToken: 1552564406883
    history:
    - claim: default/static
      from: "2026-12-26T09:21:32.960149Z"
      user: berth-admin
    sequence: 180224
    state: Running
    stateTime: "2026-12-26T09:21:32.853020Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: disks-ghzqxs5q
    resourceVersion: "143359"
    uid: 381b575d-eac1-49e4-97bf-c2b854a4b102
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
      uid: b2eac498-e9aa-400e-ba0c-5b909f605444
    fencingToken: 1552564406883
    history:
    - claim: default/dynamic
      from: "2026-12-26T09:21:32.960149Z"
      user: berth-admin
    sequence: 278528
    serverMade: true
    state: Installing
    stateTime: "2026-12-26T09:21:32.960149Z"
    templateHash: 803da8ee0a52a2d6
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
    finalizers:
    - berth.dev/protection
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
      time: "2026-12-26T09:21:32Z"
    name: phone-0
    resourceVersion: "180222"
    uid: bd16612c-1356-40c3-a553-5cfeffea3fc6
  spec:
    initialState: Running
    pool: phones
  status:
    claimRef:
      name: served-0
      namespace: default
      uid: 2106b28f-46df-4ca9-ad7f-5e7ab18b6b53
    fencingToken: 1552564406892
    history:
    - claim: default/served-0
      from: "2026-12-26T09:21:33.016884Z"
      user: berth-admin
    sequence: 335872
    state: Running
    stateTime: "2026-12-26T09:21:32.986763Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
    finalizers:
    - berth.dev/protection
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
      time: "2026-12-26T09:21:32Z"
    name: phone-1
    resourceVersion: "180223"
    uid: 598fa8ec-df96-4768-94bb-c78ba0c25e28
  spec:
    initialState: Running
    pool: phones
    unschedulable: true
  status:
    claimRef:
      name: served-1
      namespace: default
      uid: f214d36b-bb22-4987-a659-ded6f4214999
    fencingToken: 1552564406892
    history:
    - claim: default/served-1
      from: "2026-12-26T09:21:33.016884Z"
      user: berth-admin
    sequence: 344064
    state: Running
    stateTime: "2026-12-26T09:21:32.992334Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      a: b
    creationTimestamp: "2026-12-26T09:21:32Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    labels:
      os: linux
    name: spares-2wjrm4tr
    resourceVersion: "90111"
    uid: c4af3bb9-d40e-491d-80a4-339fd079e35c
  spec:
    initialState: Installing
    pool: spares
  status:
    sequence: 172032
    serverMade: true
    state: Installing
    stateTime: "2026-12-26T09:21:32.830246Z"
    templateHash: 67b92199e4afdd97
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: dynamic
    namespace: default
    resourceVersion: "143359"
    uid: b2eac498-e9aa-400e-ba0c-5b909f605444
  spec:
    pool: disks
    whenEmpty: Wait
  status:
    boundTime: "2026-12-26T09:21:32.960149Z"
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1552564406883
    lastSyncTime: "2026-12-26T09:21:32Z"
    member: disks-ghzqxs5q
    phase: Bound
    requestedBy: berth-admin
    sequence: 237568
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: holder
    namespace: default
    resourceVersion: "110591"
    uid: a7be4de7-7db3-4f94-bf48-3271b088c67c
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
    boundTime: "2026-12-26T09:21:32.887245Z"
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    details:
      url: https://cluster.example.com
    expiresAt: "2126-12-02T09:21:33Z"
    fencingToken: 1552564406875
    lastSyncTime: "2026-12-26T09:21:32Z"
    member: cluster
    phase: Bound
    renewTime: "2026-12-26T09:21:32.887245Z"
    requestedBy: berth-admin
    sequence: 212992
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-26T09:21:33Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: served-0
    namespace: default
    resourceVersion: "180222"
    uid: 2106b28f-46df-4ca9-ad7f-5e7ab18b6b53
  spec:
    pool: phones
    priority: 5
    whenEmpty: Wait
  status:
    boundTime: "2026-12-26T09:21:33.016884Z"
    claimSet: served
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1552564406892
    lastSyncTime: "2026-12-26T09:21:33Z"
    member: phone-0
    phase: Bound
    requestedBy: berth-admin
    sequence: 352256
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-26T09:21:33Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: served-1
    namespace: default
    resourceVersion: "180223"
    uid: f214d36b-bb22-4987-a659-ded6f4214999
  spec:
    member: phone-1
    pool: phones
    whenEmpty: Wait
  status:
    boundTime: "2026-12-26T09:21:33.016884Z"
    claimSet: served
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1552564406892
    lastSyncTime: "2026-12-26T09:21:33Z"
    member: phone-1
    phase: Bound
    requestedBy: berth-admin
    sequence: 352256
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: static
    namespace: default
    resourceVersion: "143358"
    uid: f9bdbe1b-90ef-46b5-b098-304232f475fd
  spec:
    pool: disks
    requests:
      storage: 5Gi
    singlePod: true
    whenEmpty: Wait
  status:
    boundTime: "2026-12-26T09:21:32.960149Z"
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1552564406883
    lastSyncTime: "2026-12-26T09:21:32Z"
    member: disk
    phase: Bound
    requestedBy: berth-admin
    sequence: 229376
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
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
      time: "2026-12-26T09:21:32Z"
    name: waiter
    namespace: default
    resourceVersion: "114687"
    uid: 7db59a09-d06b-462f-9747-73e3b8773e78
  spec:
    pool: clusters
    whenEmpty: Wait
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: pool "clusters" has no free member that satisfies the claim
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-26T09:21:32Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-26T09:21:32Z"
    phase: Pending
    requestedBy: berth-admin
    sequence: 221184
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-26T09:21:33Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: waiting-0
    namespace: default
    resourceVersion: "184318"
    uid: 6d7a94bd-5ca3-4a0e-acef-016cd1457fdc
  spec:
    pool: phones
    whenEmpty: Wait
  status:
    claimSet: waiting
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: set "waiting" cannot have a member for each of its claims yet, or the
        namespace holds as many as the pool's maxPerNamespace allows
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-26T09:21:33Z"
    phase: Pending
    requestedBy: berth-admin
    sequence: 360448
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-26T09:21:33Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: waiting-1
    namespace: default
    resourceVersion: "184319"
    uid: 6d132495-682b-40d0-8b56-dc44f429e11a
  spec:
    member: phone-1
    pool: phones
    whenEmpty: Wait
  status:
    claimSet: waiting
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: set "waiting" cannot have a member for each of its claims yet, or the
        namespace holds as many as the pool's maxPerNamespace allows
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-26T09:21:33Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-26T09:21:33Z"
    phase: Pending
    requestedBy: berth-admin
    sequence: 360448
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-26T09:21:32Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: rejected
    namespace: default
    uid: 41521868-3c65-422f-9d8c-278f13a2fc80
  kind: Event
  lastTimestamp: "2026-12-26T09:21:32Z"
  message: 'host "host" did not admit the pod: UntoleratedTaint: host "host" has the
    taint gpu=true:NoExecute, which the pod does not tolerate'
  metadata:
    creationTimestamp: "2026-12-26T09:21:32Z"
    name: rejected.18f4c34e75832430
    namespace: default
    resourceVersion: "163839"
    uid: 86a756f8-f0b3-4023-888e-9b3d920c119b
  reason: UntoleratedTaint
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-26T09:21:33Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: victim
    namespace: default
    uid: 85d22106-9847-4f68-8a0c-75df45a32b9f
  kind: Event
  lastTimestamp: "2026-12-26T09:21:33Z"
  message: preempted from host "small" by a pod of higher priority
  metadata:
    creationTimestamp: "2026-12-26T09:21:33Z"
    name: victim.18f4c34e7e4e6816
    namespace: default
    resourceVersion: "208895"
    uid: 22cfdb70-eaf7-49d8-9205-dfbd340032a4
  reason: Preempted
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
kind: List
metadata:
  resourceVersion: ""
