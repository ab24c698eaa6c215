# The guard, reporting what it would refuse. It refuses only in namespaces labelled berth.dev/guard=enforce.
# See docs/guard.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../enforce
patches:
- target: {kind: ValidatingWebhookConfiguration}
  patch: |
    - {op: replace, path: /webhooks/0/clientConfig/service/path, value: /apis/berth.dev/v1alpha1/guard/audit}
    - {op: replace, path: /webhooks/0/timeoutSeconds, value: 4}
    - {op: replace, path: /webhooks/0/namespaceSelector/matchExpressions/1/values, value: [exempt, enforce]}
    - {op: replace, path: /webhooks/1/clientConfig/service/path, value: /apis/berth.dev/v1alpha1/guard/audit}
    - {op: replace, path: /webhooks/1/timeoutSeconds, value: 4}
    - {op: replace, path: /webhooks/1/namespaceSelector/matchExpressions/1/values, value: [exempt, enforce]}
    - {op: replace, path: /webhooks/2/clientConfig/service/path, value: /apis/berth.dev/v1alpha1/guard/audit}
    - {op: replace, path: /webhooks/2/timeoutSeconds, value: 4}
    - {op: replace, path: /webhooks/2/namespaceSelector/matchExpressions/1/values, value: [exempt, enforce]}
    - {op: replace, path: /webhooks/3/name, value: enforce.guard.berth.dev}
    - {op: replace, path: /webhooks/3/clientConfig/service/path, value: /apis/berth.dev/v1alpha1/guard/enforce}
    - {op: replace, path: /webhooks/3/timeoutSeconds, value: 30}
    - {op: replace, path: /webhooks/3/namespaceSelector/matchExpressions/1/values, value: [enforce]}
    - {op: replace, path: /webhooks/4/name, value: pods.enforce.guard.berth.dev}
    - {op: replace, path: /webhooks/4/clientConfig/service/path, value: /apis/berth.dev/v1alpha1/guard/enforce}
    - {op: replace, path: /webhooks/4/timeoutSeconds, value: 30}
    - {op: replace, path: /webhooks/4/namespaceSelector/matchExpressions/1/values, value: [enforce]}
    - {op: replace, path: /webhooks/5/name, value: devices.enforce.guard.berth.dev}
    - {op: replace, path: /webhooks/5/clientConfig/service/path, value: /apis/berth.dev/v1alpha1/guard/enforce}
    - {op: replace, path: /webhooks/5/timeoutSeconds, value: 30}
    - {op: replace, path: /webhooks/5/namespaceSelector/matchExpressions/1/values, value: [enforce]}
