# Asks for one Linux member of the pool in pool.yaml, and lets it go after ten minutes without a renewal.
apiVersion: berth.dev/v1alpha1
kind: Claim
metadata:
  name: job-7
spec:
  pool: ci
  requests: {storage: 10Gi}
  selectors:
  - matchLabels: {os: linux}
  leaseDuration: 10m
