# Never scheduled: it is the template of a Job, for artifacts/ha. The ConfigMap names the member.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: berth-replace-member
  namespace: berth-system
spec:
  schedule: "0 0 1 1 *"
  suspend: true
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: berth-etcd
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
            command: [berth, certs, --ca-secret=berth-system/berth-etcd-ca, --dir=/run/etcd-tls]
            volumeMounts:
            - {name: etcd-tls, mountPath: /run/etcd-tls}
            resources:
              requests: {cpu: 10m, memory: 64Mi}
            securityContext: &confined
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
          containers:
          - name: replace-member
            image: berth
            command:
            - berth
            - replace-etcd-member
            - --etcd-servers=https://berth-etcd-0.berth-etcd.berth-system.svc:2379
            - --etcd-servers=https://berth-etcd-1.berth-etcd.berth-system.svc:2379
            - --etcd-servers=https://berth-etcd-2.berth-etcd.berth-system.svc:2379
            - --etcd-cafile=/run/etcd-tls/ca.crt
            - --etcd-certfile=/run/etcd-tls/tls.crt
            - --etcd-keyfile=/run/etcd-tls/tls.key
            - https://$(MEMBER).berth-etcd.berth-system.svc:2380
            envFrom:
            - configMapRef: {name: berth-etcd-join}
            volumeMounts:
            - {name: etcd-tls, mountPath: /run/etcd-tls, readOnly: true}
            resources:
              requests: {cpu: 100m, memory: 128Mi}
            securityContext: *confined
          volumes:
          - name: etcd-tls
            emptyDir: {medium: Memory}
