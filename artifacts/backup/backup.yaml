apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: berth-backups
  namespace: berth-system
  # An upgrade of the chart that turns backups off must not delete those that were made.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
# Every six hours, for three days.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: berth-backup
  namespace: berth-system
spec:
  schedule: "17 */6 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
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
          - name: backup
            image: berth
            command:
            - berth
            - backup
            - --etcd-servers=https://berth-etcd.berth-system.svc:2379
            - --keep=12
            - --etcd-cafile=/run/etcd-tls/ca.crt
            - --etcd-certfile=/run/etcd-tls/tls.crt
            - --etcd-keyfile=/run/etcd-tls/tls.key
            - /backups
            volumeMounts:
            - {name: etcd-tls, mountPath: /run/etcd-tls, readOnly: true}
            - {name: backups, mountPath: /backups}
            resources:
              requests: {cpu: 100m, memory: 128Mi}
            securityContext: *confined
          volumes:
          - name: etcd-tls
            emptyDir: {medium: Memory}
          - name: backups
            persistentVolumeClaim: {claimName: berth-backups}
