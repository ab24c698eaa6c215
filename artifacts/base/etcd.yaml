apiVersion: v1
kind: Service
metadata:
  name: berth-etcd
  namespace: berth-system
spec:
  clusterIP: None
  # Members must find each other before any of them can be ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: berth-etcd
  ports:
  - {name: client, port: 2379}
  - {name: peer, port: 2380}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: berth-etcd
  namespace: berth-system
spec:
  serviceName: berth-etcd
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-etcd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-etcd
    spec:
      serviceAccountName: berth-etcd
      priorityClassName: berth
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
      - name: certs
        image: berth
        command:
        - berth
        - certs
        - --ca-secret=berth-system/berth-etcd-ca
        - --dir=/run/etcd-tls
        - --name=$(POD_NAME)
        - --hosts=$(POD_NAME).berth-etcd.berth-system.svc,berth-etcd.berth-system.svc,$(POD_IP)
        env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        volumeMounts:
        - {name: tls, mountPath: /run/etcd-tls}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      containers:
      - name: etcd
        image: berth
        command:
        - etcd
        - --name=$(POD_NAME)
        - --data-dir=/var/lib/etcd/data
        - --initial-cluster=$(MEMBERS)
        - --listen-client-urls=https://0.0.0.0:2379
        - --advertise-client-urls=https://$(POD_NAME).berth-etcd.berth-system.svc:2379
        # On one port with HTTP, gRPC is served by a slower stack that can starve watches.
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
        # Under half of the volume, because defragmenting writes a second copy.
        - --quota-backend-bytes=4294967296
        - --watch-progress-notify-interval=5s
        # Room for a set of 1,024 pods, with their claims, in one transaction.
        - --max-txn-ops=32768
        - --max-request-bytes=67108864
        env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: MEMBERS
          value: berth-etcd-0=https://berth-etcd-0.berth-etcd.berth-system.svc:2380
        # It exists only while a member is being replaced. See docs/backup.md.
        envFrom:
        - configMapRef: {name: berth-etcd-join, optional: true}
        ports:
        - {name: client, containerPort: 2379}
        - {name: peer, containerPort: 2380}
        - {name: metrics, containerPort: 2381}
        - {name: client-http, containerPort: 2382}
        startupProbe:
          httpGet: {port: metrics, path: /livez}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 300
        readinessProbe:
          httpGet: {port: metrics, path: /readyz}
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {port: metrics, path: /livez}
          timeoutSeconds: 5
          failureThreshold: 6
        volumeMounts:
        - {name: data, mountPath: /var/lib/etcd}
        - {name: tls, mountPath: /run/etcd-tls, readOnly: true}
        resources:
          requests: {cpu: 250m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      volumes:
      - name: tls
        emptyDir: {medium: Memory}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
