# Generated from artifacts/ha by "make generate". DO NOT EDIT.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/part-of: berth
    pod-security.kubernetes.io/enforce: restricted
  name: berth-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth
  namespace: berth-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-etcd
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:etcd-ca
  namespace: berth-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - berth-etcd-ca
  resources:
  - secrets
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:serving-ca
  namespace: berth-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - berth-serving-ca
  resources:
  - secrets
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:event-reader
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:monitor
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:pool-owner
rules:
- apiGroups:
  - berth.dev
  resources:
  - members
  - pools
  verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - berth.dev
  resources:
  - members/status
  verbs:
  - get
  - patch
  - update
- apiGroups:
  - berth.dev
  resources:
  - members/secrets
  verbs:
  - create
  - get
- apiGroups:
  - berth.dev
  resources:
  - claims
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - berth.dev
  resources:
  - claimrecords
  - claims/why
  - poolviews
  verbs:
  - get
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:scheduler
rules:
- apiGroups:
  - berth.dev
  resources:
  - claims
  - hosts
  - members
  - pods
  - pools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - berth.dev
  resources:
  - bindings
  - bindingsets
  - pods/binding
  verbs:
  - create
- apiGroups:
  - berth.dev
  resources:
  - pods/why
  verbs:
  - get
- apiGroups:
  - berth.dev
  resourceNames:
  - holders
  resources:
  - guard
  verbs:
  - get
- apiGroups:
  - berth.dev
  resourceNames:
  - bind
  - filter
  - preempt
  resources:
  - extender
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:server
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingadmissionpolicies
  - mutatingadmissionpolicybindings
  - mutatingwebhookconfigurations
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - flowcontrol.apiserver.k8s.io
  resources:
  - flowschemas
  - prioritylevelconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  - persistentvolumeclaims
  - persistentvolumes
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - csidrivers
  - csinodes
  - csistoragecapacities
  - storageclasses
  - volumeattachments
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  - resourceclaims
  - resourceslices
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - resourcequotas/status
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - pods/binding
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - pods
  - pods/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  - persistentvolumes
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - apiregistration.k8s.io
  resourceNames:
  - v1alpha1.berth.dev
  resources:
  - apiservices
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:tenant
rules:
- apiGroups:
  - berth.dev
  resources:
  - claims
  - pods
  verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - berth.dev
  resources:
  - claims/renew
  - claims/report
  - claimsets
  verbs:
  - create
- apiGroups:
  - berth.dev
  resources:
  - claims/secrets
  - claims/why
  - pods/why
  verbs:
  - get
- apiGroups:
  - berth.dev
  resources:
  - claimrecords
  - poolviews
  verbs:
  - get
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:viewer
rules:
- apiGroups:
  - berth.dev
  resources:
  - claims
  - hosts
  - members
  - pods
  - pools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - berth.dev
  resources:
  - claims/why
  - pods/why
  verbs:
  - get
- apiGroups:
  - berth.dev
  resourceNames:
  - holders
  - report
  resources:
  - guard
  verbs:
  - get
- apiGroups:
  - berth.dev
  resources:
  - claimrecords
  - poolviews
  verbs:
  - get
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:etcd-ca
  namespace: berth-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth:etcd-ca
subjects:
- kind: ServiceAccount
  name: berth
  namespace: berth-system
- kind: ServiceAccount
  name: berth-etcd
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:serving-ca
  namespace: berth-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth:serving-ca
subjects:
- kind: ServiceAccount
  name: berth
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:authentication-reader
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
- kind: ServiceAccount
  name: berth
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth:server
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth:server
subjects:
- kind: ServiceAccount
  name: berth
  namespace: berth-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-etcd-ca
  namespace: berth-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-serving-ca
  namespace: berth-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth
  namespace: berth-system
spec:
  ports:
  - name: https
    port: 443
    targetPort: https
  selector:
    app.kubernetes.io/name: berth
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-etcd
  namespace: berth-system
spec:
  clusterIP: None
  ports:
  - name: client
    port: 2379
  - name: peer
    port: 2380
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: berth-etcd
---
apiVersion: scheduling.k8s.io/v1
description: For berth and its etcd, without which other pods may not be bound.
kind: PriorityClass
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth
preemptionPolicy: Never
value: 1000000000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth
  namespace: berth-system
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth
    spec:
      containers:
      - command:
        - berth
        - serve
        - --bind-address=0.0.0.0
        - --secure-port=10250
        - --serving-ca-secret=berth-system/berth-serving-ca
        - --etcd-servers=$(STORAGE_URLS)
        - --etcd-cafile=/run/etcd-tls/ca.crt
        - --etcd-certfile=/run/etcd-tls/tls.crt
        - --etcd-keyfile=/run/etcd-tls/tls.key
        - --etcd-maintenance
        env:
        - name: STORAGE_URLS
          value: https://berth-etcd-0.berth-etcd.berth-system.svc:2379,https://berth-etcd-1.berth-etcd.berth-system.svc:2379,https://berth-etcd-2.berth-etcd.berth-system.svc:2379
        image: berth:dev
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /livez
            port: https
            scheme: HTTPS
          timeoutSeconds: 5
        name: berth
        ports:
        - containerPort: 10250
          name: https
        readinessProbe:
          httpGet:
            path: /readyz?exclude=etcd&exclude=ledger&exclude=commits
            port: https
            scheme: HTTPS
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 250m
            memory: 384Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 150
          httpGet:
            path: /livez
            port: https
            scheme: HTTPS
          periodSeconds: 2
          timeoutSeconds: 5
        volumeMounts:
        - mountPath: /run/etcd-tls
          name: etcd-tls
          readOnly: true
      enableServiceLinks: false
      initContainers:
      - command:
        - berth
        - certs
        - --ca-secret=berth-system/berth-etcd-ca
        - --dir=/run/etcd-tls
        image: berth:dev
        name: certs
        resources:
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /run/etcd-tls
          name: etcd-tls
      priorityClassName: berth
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: berth
      terminationGracePeriodSeconds: 90
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - emptyDir:
          medium: Memory
        name: etcd-tls
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-etcd
  namespace: berth-system
spec:
  podManagementPolicy: Parallel
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-etcd
  serviceName: berth-etcd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-etcd
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                app.kubernetes.io/name: berth-etcd
            topologyKey: kubernetes.io/hostname
      containers:
      - command:
        - etcd
        - --name=$(POD_NAME)
        - --data-dir=/var/lib/etcd/data
        - --initial-cluster=$(MEMBERS)
        - --listen-client-urls=https://0.0.0.0:2379
        - --advertise-client-urls=https://$(POD_NAME).berth-etcd.berth-system.svc:2379
        - --listen-client-http-urls=https://0.0.0.0:2382
        - --listen-peer-urls=https://0.0.0.0:2380
        - --initial-advertise-peer-urls=https://$(POD_NAME).berth-etcd.berth-system.svc:2380
        - --listen-metrics-urls=http://0.0.0.0:2381
        - --client-cert-auth
        - --trusted-ca-file=/run/etcd-tls/ca.crt
        - --cert-file=/run/etcd-tls/tls.crt
        - --key-file=/run/etcd-tls/tls.key
        - --peer-client-cert-auth
        - --peer-trusted-ca-file=/run/etcd-tls/ca.crt
        - --peer-cert-file=/run/etcd-tls/tls.crt
        - --peer-key-file=/run/etcd-tls/tls.key
        - --quota-backend-bytes=4294967296
        - --watch-progress-notify-interval=5s
        - --max-txn-ops=32768
        - --max-request-bytes=67108864
        env:
        - name: MEMBERS
          value: berth-etcd-0=https://berth-etcd-0.berth-etcd.berth-system.svc:2380,berth-etcd-1=https://berth-etcd-1.berth-etcd.berth-system.svc:2380,berth-etcd-2=https://berth-etcd-2.berth-etcd.berth-system.svc:2380
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        envFrom:
        - configMapRef:
            name: berth-etcd-join
            optional: true
        image: berth:dev
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /livez
            port: metrics
          timeoutSeconds: 5
        name: etcd
        ports:
        - containerPort: 2379
          name: client
        - containerPort: 2380
          name: peer
        - containerPort: 2381
          name: metrics
        - containerPort: 2382
          name: client-http
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 250m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 300
          httpGet:
            path: /livez
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
        volumeMounts:
        - mountPath: /var/lib/etcd
          name: data
        - mountPath: /run/etcd-tls
          name: tls
          readOnly: true
      enableServiceLinks: false
      initContainers:
      - command:
        - berth
        - certs
        - --ca-secret=berth-system/berth-etcd-ca
        - --dir=/run/etcd-tls
        - --name=$(POD_NAME)
        - --hosts=$(POD_NAME).berth-etcd.berth-system.svc,berth-etcd.berth-system.svc,$(POD_IP)
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        image: berth:dev
        name: certs
        resources:
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /run/etcd-tls
          name: tls
      priorityClassName: berth
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: berth-etcd
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth-etcd
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - emptyDir:
          medium: Memory
        name: tls
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth
  namespace: berth-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-etcd
  namespace: berth-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-etcd
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-priority-class
spec:
  matchConstraints:
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - berth-system
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
  validations:
  - expression: '!has(object.spec.priorityClassName) || object.spec.priorityClassName
      != ''berth'''
    message: 'spec.priorityClassName: the PriorityClass berth is only for pods in
      berth-system'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-priority-class
spec:
  policyName: berth-priority-class
  validationActions:
  - Deny
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: v1alpha1.berth.dev
spec:
  group: berth.dev
  groupPriorityMinimum: 1000
  service:
    name: berth
    namespace: berth-system
    port: 443
  version: v1alpha1
  versionPriority: 15
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth
spec:
  distinguisherMethod:
    type: ByUser
  matchingPrecedence: 950
  priorityLevelConfiguration:
    name: berth
  rules:
  - nonResourceRules:
    - nonResourceURLs:
      - '*'
      verbs:
      - '*'
    resourceRules:
    - apiGroups:
      - '*'
      clusterScope: true
      namespaces:
      - '*'
      resources:
      - '*'
      verbs:
      - '*'
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: '*'
        namespace: berth-system
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth
spec:
  limited:
    lendablePercent: 50
    limitResponse:
      queuing:
        handSize: 4
        queueLengthLimit: 200
        queues: 16
      type: Queue
    nominalConcurrencyShares: 40
  type: Limited
