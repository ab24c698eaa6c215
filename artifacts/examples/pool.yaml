# Test clusters that any namespace may claim. A released one is Dirty until its owner has cleaned it.
apiVersion: berth.dev/v1alpha1
kind: Pool
metadata:
  name: ci
spec:
  namespaces: ["*"]
  reclaimPolicy: Clean
  maxLifetime: 8h
