# The guard, refusing nothing: it reports what it would refuse. See docs/guard.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../enforce
patches:
- target: {kind: ValidatingWebhookConfiguration}
  patch: |
    - {op: replace, path: /webhooks/0/clientConfig/service/path, value: /apis/berth.dev/v1alpha1/guard/audit}
    - {op: replace, path: /webhooks/0/timeoutSeconds, value: 4}
