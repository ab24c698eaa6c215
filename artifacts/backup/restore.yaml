# Never scheduled: it is the template of a Job. Without BACKUP that Job only lists the backups.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: berth-restore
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
          - name: restore
            image: berth
            command:
            - berth
            - restore
            - --etcd-servers=https://berth-etcd.berth-system.svc:2379
            - --etcd-cafile=/run/etcd-tls/ca.crt
            - --etcd-certfile=/run/etcd-tls/tls.crt
            - --etcd-keyfile=/run/etcd-tls/tls.key
            - /backups/$(BACKUP)
            env:
            - {name: BACKUP, value: ""}
            volumeMounts:
            - {name: etcd-tls, mountPath: /run/etcd-tls, readOnly: true}
            - {name: backups, mountPath: /backups, readOnly: true}
            resources:
              requests: {cpu: 100m, memory: 128Mi}
            securityContext: *confined
          volumes:
          - name: etcd-tls
            emptyDir: {medium: Memory}
          - name: backups
            persistentVolumeClaim: {claimName: berth-backups}
