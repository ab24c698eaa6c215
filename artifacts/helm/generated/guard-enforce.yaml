# Generated from artifacts/guard/enforce by "make generate". DO NOT EDIT.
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
  failurePolicy: Ignore
  matchConditions:
  - expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
    name: not-a-delivery-by-berth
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
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - pods/resize
  sideEffects: NoneOnDryRun
  timeoutSeconds: 30
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kubernetes
      namespace: default
      path: /apis/berth.dev/v1alpha1/guard/enforce
  failurePolicy: Ignore
  matchConditions:
  - expression: has(object.spec.nodeName) && object.spec.nodeName != '' && !(has(object.metadata.annotations)
      && 'kubernetes.io/config.mirror' in object.metadata.annotations) && !(has(object.spec.priority)
      && object.spec.priority >= 2000000000)
    name: its-kubelet-might-turn-it-away
  name: pods.guard.berth.dev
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
    - pods
  sideEffects: NoneOnDryRun
  timeoutSeconds: 30
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kubernetes
      namespace: default
      path: /apis/berth.dev/v1alpha1/guard/enforce
  failurePolicy: Ignore
  matchConditions:
  - expression: has(object.status) && has(object.status.allocation) && !(has(oldObject.status)
      && has(oldObject.status.allocation))
    name: it-is-being-allocated
  name: devices.guard.berth.dev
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
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - pods/resize
  sideEffects: NoneOnDryRun
  timeoutSeconds: 4
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kubernetes
      namespace: default
      path: /apis/berth.dev/v1alpha1/guard/audit
  failurePolicy: Ignore
  matchConditions:
  - expression: has(object.spec.nodeName) && object.spec.nodeName != '' && !(has(object.metadata.annotations)
      && 'kubernetes.io/config.mirror' in object.metadata.annotations) && !(has(object.spec.priority)
      && object.spec.priority >= 2000000000)
    name: its-kubelet-might-turn-it-away
  name: pods.audit.guard.berth.dev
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
    - pods
  sideEffects: NoneOnDryRun
  timeoutSeconds: 4
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: kubernetes
      namespace: default
      path: /apis/berth.dev/v1alpha1/guard/audit
  failurePolicy: Ignore
  matchConditions:
  - expression: has(object.status) && has(object.status.allocation) && !(has(oldObject.status)
      && has(oldObject.status.allocation))
    name: it-is-being-allocated
  name: devices.audit.guard.berth.dev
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
    - resource.k8s.io
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - resourceclaims/status
  sideEffects: NoneOnDryRun
  timeoutSeconds: 4
