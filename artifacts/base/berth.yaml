apiVersion: v1
kind: Service
metadata:
  name: berth
  namespace: berth-system
spec:
  selector:
    app.kubernetes.io/name: berth
  ports:
  - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth-system
spec:
  replicas: 1
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth
    spec:
      serviceAccountName: berth
      priorityClassName: berth
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
      - name: certs
        image: berth
        command:
        - berth
        - certs
        - --ca-secret=berth-system/berth-etcd-ca
        - --dir=/run/etcd-tls
        volumeMounts:
        - {name: etcd-tls, mountPath: /run/etcd-tls}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      containers:
      - name: berth
        image: berth
        command:
        - berth
        - serve
        - --bind-address=0.0.0.0
        # The control plane of a private GKE cluster may reach only this port and 443.
        - --secure-port=10250
        - --serving-ca-secret=berth-system/berth-serving-ca
        - --etcd-servers=$(STORAGE_URLS)
        - --etcd-cafile=/run/etcd-tls/ca.crt
        - --etcd-certfile=/run/etcd-tls/tls.crt
        - --etcd-keyfile=/run/etcd-tls/tls.key
        - --etcd-maintenance
        env:
        - name: STORAGE_URLS
          value: https://berth-etcd-0.berth-etcd.berth-system.svc:2379
        ports:
        - {name: https, containerPort: 10250}
        # Only until it listens. However long it then takes to read its data, a restart would not be quicker.
        startupProbe:
          httpGet: {scheme: HTTPS, port: https, path: /livez}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 150
        # Once started, a replica stays in the Service while etcd is down: without one the
        # APIService is unavailable, which breaks discovery for the whole cluster.
        readinessProbe:
          httpGet: {scheme: HTTPS, port: https, path: "/readyz?exclude=etcd&exclude=ledger&exclude=commits"}
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /livez}
          timeoutSeconds: 5
          failureThreshold: 6
        # Keeps serving until the Service has stopped sending requests here.
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        volumeMounts:
        - {name: etcd-tls, mountPath: /run/etcd-tls, readOnly: true}
        # Enough for 15,000 pods under the guard. "kubectl berth doctor" says when the cluster needs more.
        resources:
          requests: {cpu: 250m, memory: 384Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
      volumes:
      - name: etcd-tls
        emptyDir: {medium: Memory}
