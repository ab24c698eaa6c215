apiVersion: v1
items:
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-29T17:46:59Z"
    generation: 1
    labels:
      zone: b
    name: busy
    resourceVersion: "57343"
    uid: 575fe16a-d335-47aa-be03-2ff682f63626
  spec:
    allocatable:
      cpu: "1"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "2"
    nodeUID: 4163110f-6e5a-45bf-81fd-069cacf2b6f6
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:unschedulable: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-29T17:47:01Z"
    name: cordoned
    resourceVersion: "65535"
    uid: 987c8546-435c-412c-a333-3c01e199db1f
  spec:
    unschedulable: true
  status: {}
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: host
    resourceVersion: "204799"
    uid: 4871acdd-fb73-4ccc-a6d7-785a31d30238
  spec:
    allocatable:
      cpu: "2"
      memory: 16Gi
    taints:
    - effect: NoExecute
      key: gpu
      timeAdded: "2026-12-29T17:47:01Z"
      value: "true"
  status:
    allocated:
      cpu: "2"
      memory: 1Gi
      pods: "2"
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-29T17:46:59Z"
    generation: 1
    labels:
      zone: a
    name: node
    resourceVersion: "49151"
    uid: ca109a14-2568-4a8d-ab76-286f572e9ad8
  spec:
    allocatable:
      cpu: "4"
      pods: "110"
  status:
    allocated:
      cpu: "1"
      pods: "1"
    nodeUID: 9582fcad-2933-4949-acaf-bff7d906ef15
- apiVersion: berth.dev/v1alpha1
  kind: Host
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: small
    resourceVersion: "204798"
    uid: 085260ab-5b80-4e7c-8386-aa56e2fb701a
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
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: gang-0
    namespace: default
    resourceVersion: "135166"
    uid: ce04c84d-8d6b-477d-b4f2-3158fe9417e7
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
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: gang-1
    namespace: default
    resourceVersion: "135167"
    uid: df82da43-34a2-4239-8f24-6f6235eb7575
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
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T17:47:00Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: held
    namespace: default
    resourceVersion: "45055"
    uid: 1b590a52-2e66-4685-b148-7bd8cb2fd9af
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
        renewTime: "2026-12-29T17:47:00.197583Z"
      name: held
      resourceVersion: "227"
      uid: 92bfb3e8-72d0-43cf-a17d-14561513fa86
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:00Z"
      message: the guard has let a write through, and the pod is not yet seen on its
        node
      reason: Held
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-29T17:47:00Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: late
    namespace: default
    resourceVersion: "139263"
    uid: f7c42d12-8709-4fd2-8896-4b0676563110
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
    creationTimestamp: "2026-12-29T17:46:59Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: preemptor
    namespace: default
    resourceVersion: "36863"
    uid: 1915fb1f-f288-40df-a341-81bd02efa69b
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
      deadline: "2126-12-05T17:46:59.588570Z"
      delivery: Pending
      gang: 6f74c83a-c196-4f45-b3d0-c68ca20f200e
      labels:
        app: db
      name: preemptor
      nodeUID: 4163110f-6e5a-45bf-81fd-069cacf2b6f6
      resourceVersion: "226"
      uid: 513cdcdf-dce2-40e1-aedc-e1c578d4ff9a
      victims:
      - name: filler
        namespace: default
        uid: 4bb32c60-e629-4fed-bdcf-2b78316d1a43
      whenBroken: Delete
    conditions:
    - lastTransitionTime: "2026-12-29T17:46:59Z"
      message: the pod's victims have not all gone yet
      reason: WaitingForVictims
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-29T17:46:59Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-29T17:46:59Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    annotations:
      example.com/task: t-1
    creationTimestamp: "2026-12-29T17:46:59Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: real
    namespace: default
    resourceVersion: "28671"
    uid: 658f527d-ef36-4401-9da2-e798ac7ce76b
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
      gang: f0834fac-7daf-46dc-9908-8200db0ddb4d
      name: real
      nodeUID: 9582fcad-2933-4949-acaf-bff7d906ef15
      reservations:
      - claim: data
        claimUID: 21dd27db-db50-4ccb-b450-91d395b45301
        volume: volume
      resourceVersion: "222"
      uid: 9163d34c-a381-4666-83d3-1d771be84667
      volumeClaims:
      - data
      volumesRequested: true
    conditions:
    - lastTransitionTime: "2026-12-29T17:46:59Z"
      message: the cluster has not yet bound all of the pod's claims
      reason: WaitingForVolumes
      status: "False"
      type: Synced
    - lastTransitionTime: "2026-12-29T17:46:59Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    lastSyncTime: "2026-12-29T17:46:59Z"
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    generation: 1
    managedFields:
    - apiVersion: berth.dev/v1alpha1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:host: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-29T17:47:01Z"
    name: rejected
    namespace: default
    resourceVersion: "143359"
    uid: eaec5425-a539-43a3-b43a-3ff9b8e8b6a7
  spec:
    host: host
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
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
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: urgent
    namespace: default
    resourceVersion: "192511"
    uid: 19bf6a21-ad52-40ea-8e26-4410181e6126
  spec:
    host: small
    priority: 10
    requests:
      cpu: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Bound
      status: "True"
      type: Scheduled
    phase: Bound
- apiVersion: berth.dev/v1alpha1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: victim
    namespace: default
    resourceVersion: "192510"
    uid: 61aed76e-780e-48c7-84d9-7343f979ff63
  spec:
    host: small
    requests:
      cpu: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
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
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: clusters
    resourceVersion: "122879"
    uid: 60a9513f-0ecf-49cc-9490-c83a632045d3
  spec:
    bindingMode: Immediate
    maxLifetime: 876000h0m0s
    namespaces:
    - '*'
    reclaimPolicy: Reuse
  status:
    claimed: 1
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-29T17:47:01Z"
    members: 1
    ready: 0
    waiting: 1
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: disks
    resourceVersion: "167935"
    uid: 0dac9149-6063-4707-a2a0-acbebddc23ca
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
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-29T17:47:01Z"
    members: 2
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: phones
    resourceVersion: "200703"
    uid: 1e0b98c5-4481-4385-af32-d1d64c0066d9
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
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 0
    lastSyncTime: "2026-12-29T17:47:01Z"
    members: 2
    ready: 0
    waiting: 2
- apiVersion: berth.dev/v1alpha1
  kind: Pool
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: spares
    resourceVersion: "90111"
    uid: d33aff3c-a231-4e9c-b1ba-231e6aab6028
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
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    installing: 1
    lastSyncTime: "2026-12-29T17:47:01Z"
    members: 1
    ready: 0
    waiting: 0
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      claim.berth.dev/job: "7"
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: cluster
    resourceVersion: "102399"
    uid: ea1870b0-e4cd-4254-8b58-2f1ef3119f4d
  spec:
    details:
      url: https://cluster.example.com
    initialState: Hibernating
    pool: clusters
  status:
    claimRef:
      name: holder
      namespace: default
      uid: 6c1f2eb7-6a1d-4b06-b1c4-f1628eee2316
    fencingToken: 1567040871323
    history:
    - claim: default/holder
      from: "2026-12-29T17:47:01.762981Z"
      user: berth-admin
    sequence: 188416
    state: Hibernating
    stateTime: "2026-12-29T17:47:01.748472Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: disk
    resourceVersion: "135166"
    uid: 1f02dc18-d095-4c37-a25f-4cdfea1c8ea4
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
      uid: 6d9428f8-4a75-4daa-aaf3-782c55dede1d
    fencingToken: 1567040871331
    history:
    - claim: default/static
      from: "2026-12-29T17:47:01.801472Z"
      user: berth-admin
    sequence: 180224
    state: Running
    stateTime: "2026-12-29T17:47:01.745734Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: disks-d6mnggsq
    resourceVersion: "135167"
    uid: 60aab38b-84c5-4984-b910-2f9a04a28c0c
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
      uid: 49fffb85-d373-4ecc-9b50-911fb1ffca49
    fencingToken: 1567040871331
    history:
    - claim: default/dynamic
      from: "2026-12-29T17:47:01.801472Z"
      user: berth-admin
    sequence: 262144
    serverMade: true
    state: Installing
    stateTime: "2026-12-29T17:47:01.801472Z"
    templateHash: 803da8ee0a52a2d6
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: phone-0
    resourceVersion: "172030"
    uid: 47308be9-bd01-43cf-b17c-9656deb05053
  spec:
    initialState: Running
    pool: phones
  status:
    claimRef:
      name: served-0
      namespace: default
      uid: 904df623-5847-43f7-a729-8b0327a00781
    fencingToken: 1567040871340
    history:
    - claim: default/served-0
      from: "2026-12-29T17:47:01.829226Z"
      user: berth-admin
    sequence: 311296
    state: Running
    stateTime: "2026-12-29T17:47:01.813175Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: phone-1
    resourceVersion: "172031"
    uid: d0b9dfff-e767-4566-aba6-0d2f0301265b
  spec:
    initialState: Running
    pool: phones
    unschedulable: true
  status:
    claimRef:
      name: served-1
      namespace: default
      uid: 0da0f443-e8ae-4cb8-80b8-4d3c3bcee735
    fencingToken: 1567040871340
    history:
    - claim: default/served-1
      from: "2026-12-29T17:47:01.829226Z"
      user: berth-admin
    sequence: 319488
    state: Running
    stateTime: "2026-12-29T17:47:01.814959Z"
- apiVersion: berth.dev/v1alpha1
  kind: Member
  metadata:
    annotations:
      a: b
    creationTimestamp: "2026-12-29T17:47:01Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    labels:
      os: linux
    name: spares-8bg7mwzc
    resourceVersion: "90111"
    uid: fa1f5a7c-cb3f-4301-9d96-2b0e3061ab3e
  spec:
    initialState: Installing
    pool: spares
  status:
    sequence: 172032
    serverMade: true
    state: Installing
    stateTime: "2026-12-29T17:47:01.730105Z"
    templateHash: 67b92199e4afdd97
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: dynamic
    namespace: default
    resourceVersion: "135167"
    uid: 49fffb85-d373-4ecc-9b50-911fb1ffca49
  spec:
    pool: disks
    whenEmpty: Wait
  status:
    boundTime: "2026-12-29T17:47:01.801472Z"
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberInstalling
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1567040871331
    lastSyncTime: "2026-12-29T17:47:01Z"
    member: disks-d6mnggsq
    phase: Bound
    requestedBy: berth-admin
    sequence: 221184
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: holder
    namespace: default
    resourceVersion: "102399"
    uid: 6c1f2eb7-6a1d-4b06-b1c4-f1628eee2316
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
    boundTime: "2026-12-29T17:47:01.762981Z"
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberHibernating
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    details:
      url: https://cluster.example.com
    expiresAt: "2126-12-05T17:47:02Z"
    fencingToken: 1567040871323
    lastSyncTime: "2026-12-29T17:47:01Z"
    member: cluster
    phase: Bound
    renewTime: "2026-12-29T17:47:01.762981Z"
    requestedBy: berth-admin
    sequence: 196608
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: served-0
    namespace: default
    resourceVersion: "172030"
    uid: 904df623-5847-43f7-a729-8b0327a00781
  spec:
    pool: phones
    priority: 5
    whenEmpty: Wait
  status:
    boundTime: "2026-12-29T17:47:01.829226Z"
    claimSet: served
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1567040871340
    lastSyncTime: "2026-12-29T17:47:01Z"
    member: phone-0
    phase: Bound
    requestedBy: berth-admin
    sequence: 335872
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: served-1
    namespace: default
    resourceVersion: "172031"
    uid: 0da0f443-e8ae-4cb8-80b8-4d3c3bcee735
  spec:
    member: phone-1
    pool: phones
    whenEmpty: Wait
  status:
    boundTime: "2026-12-29T17:47:01.829226Z"
    claimSet: served
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1567040871340
    lastSyncTime: "2026-12-29T17:47:01Z"
    member: phone-1
    phase: Bound
    requestedBy: berth-admin
    sequence: 335872
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: static
    namespace: default
    resourceVersion: "135166"
    uid: 6d9428f8-4a75-4daa-aaf3-782c55dede1d
  spec:
    pool: disks
    requests:
      storage: 5Gi
    singlePod: true
    whenEmpty: Wait
  status:
    boundTime: "2026-12-29T17:47:01.801472Z"
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Bound
      status: "True"
      type: Assigned
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: MemberRunning
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    fencingToken: 1567040871331
    lastSyncTime: "2026-12-29T17:47:01Z"
    member: disk
    phase: Bound
    requestedBy: berth-admin
    sequence: 212992
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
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
      time: "2026-12-29T17:47:01Z"
    name: waiter
    namespace: default
    resourceVersion: "106495"
    uid: 1ee8407a-30a4-4c4d-bbc3-0f74924a90b1
  spec:
    pool: clusters
    whenEmpty: Wait
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: pool "clusters" has no free member that satisfies the claim
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-29T17:47:01Z"
    phase: Pending
    requestedBy: berth-admin
    sequence: 204800
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: waiting-0
    namespace: default
    resourceVersion: "176126"
    uid: cf9cabcf-3786-4d1a-9f8f-ec583d88f9fe
  spec:
    pool: phones
    whenEmpty: Wait
  status:
    claimSet: waiting
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: set "waiting" cannot have a member for each of its claims yet, or the
        namespace holds as many as the pool's maxPerNamespace allows
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-29T17:47:01Z"
    phase: Pending
    requestedBy: berth-admin
    sequence: 344064
- apiVersion: berth.dev/v1alpha1
  kind: Claim
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    finalizers:
    - berth.dev/protection
    generation: 1
    name: waiting-1
    namespace: default
    resourceVersion: "176127"
    uid: 358c66b5-c9ab-4b4b-9a1a-fb9b7fdb5147
  spec:
    member: phone-1
    pool: phones
    whenEmpty: Wait
  status:
    claimSet: waiting
    claimSetSize: 2
    conditions:
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: set "waiting" cannot have a member for each of its claims yet, or the
        namespace holds as many as the pool's maxPerNamespace allows
      reason: NoMemberAvailable
      status: "False"
      type: Assigned
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: NotAssigned
      status: "False"
      type: Initialized
    - lastTransitionTime: "2026-12-29T17:47:01Z"
      message: ""
      reason: Synced
      status: "True"
      type: Synced
    lastSyncTime: "2026-12-29T17:47:01Z"
    phase: Pending
    requestedBy: berth-admin
    sequence: 344064
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-29T17:47:01Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: rejected
    namespace: default
    uid: eaec5425-a539-43a3-b43a-3ff9b8e8b6a7
  kind: Event
  lastTimestamp: "2026-12-29T17:47:01Z"
  message: 'host "host" did not admit the pod: UntoleratedTaint: host "host" has the
    taint gpu=true:NoExecute, which the pod does not tolerate'
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    name: rejected.18f5caa1a4bbe03f
    namespace: default
    resourceVersion: "147455"
    uid: c4a5e304-a4fe-43dd-8528-bbec1d7a4bd5
  reason: UntoleratedTaint
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-29T17:47:01Z"
  involvedObject:
    apiVersion: berth.dev/v1alpha1
    kind: Pod
    name: victim
    namespace: default
    uid: 61aed76e-780e-48c7-84d9-7343f979ff63
  kind: Event
  lastTimestamp: "2026-12-29T17:47:01Z"
  message: preempted from host "small" by a pod of higher priority
  metadata:
    creationTimestamp: "2026-12-29T17:47:01Z"
    name: victim.18f5caa1a767d3bb
    namespace: default
    resourceVersion: "196607"
    uid: 42767876-4fcf-4f39-b399-6e3562df9b71
  reason: Preempted
  reportingComponent: berth
  reportingInstance: ""
  source:
    component: berth
  type: Warning
kind: List
metadata:
  resourceVersion: ""
