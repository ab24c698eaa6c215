# Asks for two members of the pool in pool.yaml. The claims get them together, or both wait.
apiVersion: berth.dev/v1alpha1
kind: ClaimSet
metadata:
  name: upgrade-7
claims:
- metadata: {name: upgrade-7-from}
  spec: {pool: ci, lifetime: 1h}
- metadata: {name: upgrade-7-to}
  spec: {pool: ci, lifetime: 1h}
