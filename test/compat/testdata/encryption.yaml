# The fixtures' claims are encrypted with this key, which guards nothing.
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [claims.berth.dev]
  providers:
  - secretbox: {keys: [{name: fixture, secret: MDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDA=}]}
