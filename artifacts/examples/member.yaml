# One cluster of the pool in pool.yaml. Whoever holds it sees its details in the claim's status.
# Credentials go elsewhere: kubectl berth secret set m1 password
apiVersion: berth.dev/v1alpha1
kind: Member
metadata:
  name: m1
  labels: {os: linux}
spec:
  pool: ci
  capacity: {storage: 100Gi}
  details: {url: "https://m1.example.com"}
