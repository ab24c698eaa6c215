# The guard, refusing what would break a hard constraint. While berth is down, guarded writes fail. See docs/guard.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../enforce
patches:
- target: {kind: ValidatingWebhookConfiguration}
  patch: |
    - {op: replace, path: /webhooks/0/failurePolicy, value: Fail}
    - {op: replace, path: /webhooks/1/failurePolicy, value: Fail}
    - {op: replace, path: /webhooks/2/failurePolicy, value: Fail}
