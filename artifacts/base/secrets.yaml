# berth puts a certificate authority in each of these when it first starts. Applying them again
# leaves their contents alone.
apiVersion: v1
kind: Secret
metadata:
  name: berth-serving-ca
  namespace: berth-system
---
apiVersion: v1
kind: Secret
metadata:
  name: berth-etcd-ca
  namespace: berth-system
