# Generated from artifacts/guard/strict by "make generate". DO NOT EDIT.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/part-of: berth
  name: berth-guard
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kubernetes
      namespace: default
      path: /apis/berth.dev/v1alpha1/guard/enforce
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
    name: not-a-delivery-by-berth
  - expression: request.kind.kind != 'Pod' || has(object.spec.nodeName) && object.spec.nodeName
      != '' && !(has(object.metadata.annotations) && 'kubernetes.io/config.mirror'
      in object.metadata.annotations) && !(has(object.spec.priority) && object.spec.priority
      >= 2000000000)
    name: a-pod-only-if-its-kubelet-might-turn-it-away
  - expression: request.kind.kind != 'ResourceClaim' || has(object.status) && has(object.status.allocation)
      && !(has(oldObject.status) && has(oldObject.status.allocation))
    name: a-claim-only-if-it-is-being-allocated
  name: guard.berth.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - berth-system
    - key: berth.dev/guard
      operator: NotIn
      values:
      - exempt
      - audit
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods/binding
    - bindings
    - pods
  - apiGroups:
    - resource.k8s.io
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - resourceclaims/status
  sideEffects: NoneOnDryRun
  timeoutSeconds: 30
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kubernetes
      namespace: default
      path: /apis/berth.dev/v1alpha1/guard/audit
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
    name: not-a-delivery-by-berth
  - expression: request.kind.kind != 'Pod' || has(object.spec.nodeName) && object.spec.nodeName
      != '' && !(has(object.metadata.annotations) && 'kubernetes.io/config.mirror'
      in object.metadata.annotations) && !(has(object.spec.priority) && object.spec.priority
      >= 2000000000)
    name: a-pod-only-if-its-kubelet-might-turn-it-away
  - expression: request.kind.kind != 'ResourceClaim' || has(object.status) && has(object.status.allocation)
      && !(has(oldObject.status) && has(oldObject.status.allocation))
    name: a-claim-only-if-it-is-being-allocated
  name: audit.guard.berth.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - berth-system
    - key: berth.dev/guard
      operator: In
      values:
      - audit
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods/binding
    - bindings
    - pods
  - apiGroups:
    - resource.k8s.io
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - resourceclaims/status
  sideEffects: NoneOnDryRun
  timeoutSeconds: 4
