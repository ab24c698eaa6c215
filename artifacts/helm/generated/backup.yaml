# Generated from artifacts/backup by "make generate". DO NOT EDIT.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-backups
  namespace: berth-system
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 20Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-backup
  namespace: berth-system
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 1800
      backoffLimit: 2
      template:
        spec:
          containers:
          - command:
            - berth
            - backup
            - --etcd-servers=https://berth-etcd.berth-system.svc:2379
            - --keep=12
            - --etcd-cafile=/run/etcd-tls/ca.crt
            - --etcd-certfile=/run/etcd-tls/tls.crt
            - --etcd-keyfile=/run/etcd-tls/tls.key
            - /backups
            image: berth:dev
            name: backup
            resources:
              requests:
                cpu: 100m
                memory: 128Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
            volumeMounts:
            - mountPath: /run/etcd-tls
              name: etcd-tls
              readOnly: true
            - mountPath: /backups
              name: backups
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
          restartPolicy: Never
          securityContext:
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          serviceAccountName: berth-etcd
          volumes:
          - emptyDir:
              medium: Memory
            name: etcd-tls
          - name: backups
            persistentVolumeClaim:
              claimName: berth-backups
  schedule: 17 */6 * * *
---
apiVersion: batch/v1
kind: CronJob
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-replace-member
  namespace: berth-system
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 1800
      backoffLimit: 0
      template:
        spec:
          containers:
          - command:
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
            - configMapRef:
                name: berth-etcd-join
            image: berth:dev
            name: replace-member
            resources:
              requests:
                cpu: 100m
                memory: 128Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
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
          restartPolicy: Never
          securityContext:
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          serviceAccountName: berth-etcd
          volumes:
          - emptyDir:
              medium: Memory
            name: etcd-tls
  schedule: 0 0 1 1 *
  suspend: true
---
apiVersion: batch/v1
kind: CronJob
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-restore
  namespace: berth-system
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 1800
      backoffLimit: 0
      template:
        spec:
          containers:
          - command:
            - berth
            - restore
            - --etcd-servers=https://berth-etcd.berth-system.svc:2379
            - --etcd-cafile=/run/etcd-tls/ca.crt
            - --etcd-certfile=/run/etcd-tls/tls.crt
            - --etcd-keyfile=/run/etcd-tls/tls.key
            - /backups/$(BACKUP)
            env:
            - name: BACKUP
              value: ""
            image: berth:dev
            name: restore
            resources:
              requests:
                cpu: 100m
                memory: 128Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
            volumeMounts:
            - mountPath: /run/etcd-tls
              name: etcd-tls
              readOnly: true
            - mountPath: /backups
              name: backups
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
          restartPolicy: Never
          securityContext:
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          serviceAccountName: berth-etcd
          volumes:
          - emptyDir:
              medium: Memory
            name: etcd-tls
          - name: backups
            persistentVolumeClaim:
              claimName: berth-backups
  schedule: 0 0 1 1 *
  suspend: true
