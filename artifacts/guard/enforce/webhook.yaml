apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth-guard
# Each kind of write has a webhook of its own, so that it pays for no other kind's match condition.
webhooks:
- name: guard.berth.dev
  # kube-apiserver calls itself, and its aggregator passes the call on. So there is no certificate
  # to keep, and berth knows who calls.
  clientConfig: &enforce
    service: {namespace: default, name: kubernetes, path: /apis/berth.dev/v1alpha1/guard/enforce}
  failurePolicy: Ignore
  # The longest there is, since a call that times out goes unchecked. berth asks a writer to try again well before.
  timeoutSeconds: 30
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  namespaceSelector: &enforce-namespaces
    matchExpressions:
    # Their pods must be able to come back while berth is down.
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
    - {key: berth.dev/guard, operator: NotIn, values: [exempt, audit]}
  rules: &bindings
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings]}
  - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/resize]}
  matchConditions: &only-bindings
  - name: not-a-delivery-by-berth
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
- name: pods.guard.berth.dev
  clientConfig: *enforce
  failurePolicy: Ignore
  timeoutSeconds: 30
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  namespaceSelector: *enforce-namespaces
  rules: &pods
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  matchConditions: &only-pods
  - name: its-kubelet-might-turn-it-away
    expression: >-
      has(object.spec.nodeName) && object.spec.nodeName != ''
      && !(has(object.metadata.annotations) && 'kubernetes.io/config.mirror' in object.metadata.annotations)
      && !(has(object.spec.priority) && object.spec.priority >= 2000000000)
- name: devices.guard.berth.dev
  clientConfig: *enforce
  failurePolicy: Ignore
  timeoutSeconds: 30
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  namespaceSelector: *enforce-namespaces
  rules: &devices
  - {operations: [UPDATE], apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaims/status]}
  matchConditions: &only-devices
  - name: it-is-being-allocated
    expression: >-
      has(object.status) && has(object.status.allocation) && !(has(oldObject.status) && has(oldObject.status.allocation))
# The same for the namespaces whose label berth.dev/guard asks for the other mode.
- name: audit.guard.berth.dev
  clientConfig: &audit
    service: {namespace: default, name: kubernetes, path: /apis/berth.dev/v1alpha1/guard/audit}
  failurePolicy: Ignore
  timeoutSeconds: 4
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  namespaceSelector: &audit-namespaces
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
    - {key: berth.dev/guard, operator: In, values: [audit]}
  rules: *bindings
  matchConditions: *only-bindings
- name: pods.audit.guard.berth.dev
  clientConfig: *audit
  failurePolicy: Ignore
  timeoutSeconds: 4
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  namespaceSelector: *audit-namespaces
  rules: *pods
  matchConditions: *only-pods
- name: devices.audit.guard.berth.dev
  clientConfig: *audit
  failurePolicy: Ignore
  timeoutSeconds: 4
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  namespaceSelector: *audit-namespaces
  rules: *devices
  matchConditions: *only-devices
