apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth-guard
webhooks:
- name: guard.berth.dev
  # kube-apiserver calls itself, and its aggregator passes the call on. So there is no certificate
  # to keep, and berth knows who calls.
  clientConfig:
    service: {namespace: default, name: kubernetes, path: /apis/berth.dev/v1alpha1/guard/enforce}
  failurePolicy: Ignore
  # The longest there is, since a call that times out goes unchecked. berth asks a writer to try again well before.
  timeoutSeconds: 30
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  namespaceSelector:
    matchExpressions:
    # Their pods must be able to come back while berth is down.
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
    - {key: berth.dev/guard, operator: NotIn, values: [exempt, audit]}
  rules: &rules
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings, pods]}
  - {operations: [UPDATE], apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaims/status]}
  matchConditions: &conditions
  - name: not-a-delivery-by-berth
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
  - name: a-pod-only-if-its-kubelet-might-turn-it-away
    expression: >-
      request.kind.kind != 'Pod' || has(object.spec.nodeName) && object.spec.nodeName != ''
      && !(has(object.metadata.annotations) && 'kubernetes.io/config.mirror' in object.metadata.annotations)
      && !(has(object.spec.priority) && object.spec.priority >= 2000000000)
  - name: a-claim-only-if-it-is-being-allocated
    expression: >-
      request.kind.kind != 'ResourceClaim' || has(object.status) && has(object.status.allocation)
      && !(has(oldObject.status) && has(oldObject.status.allocation))
# For the namespaces labelled berth.dev/guard=audit, in every mode.
- name: audit.guard.berth.dev
  clientConfig:
    service: {namespace: default, name: kubernetes, path: /apis/berth.dev/v1alpha1/guard/audit}
  failurePolicy: Ignore
  timeoutSeconds: 4
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
    - {key: berth.dev/guard, operator: In, values: [audit]}
  rules: *rules
  matchConditions: *conditions
