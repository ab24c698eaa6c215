# The highest value that is not reserved for the system. berth's pods are scheduled first and preempted
# last. They evict nobody.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: berth
value: 1000000000
preemptionPolicy: Never
description: For berth and its etcd, without which other pods may not be bound.
---
# Any pod may name a PriorityClass, and with this one a tenant's would go before everybody's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-priority-class
spec:
  matchConstraints:
    resourceRules:
    - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [berth-system]}
  validations:
  - expression: "!has(object.spec.priorityClassName) || object.spec.priorityClassName != 'berth'"
    message: "spec.priorityClassName: the PriorityClass berth is only for pods in berth-system"
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-priority-class
spec:
  policyName: berth-priority-class
  validationActions: [Deny]
---
# berth's calls to kube-apiserver would otherwise queue behind those of every other ServiceAccount.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: berth
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 40
    # Others may borrow half of what berth leaves idle. A loan takes ten seconds to come back.
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 16, handSize: 4, queueLengthLimit: 200}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: berth
spec:
  priorityLevelConfiguration: {name: berth}
  # After the control plane's own components, and before the schema service-accounts.
  matchingPrecedence: 950
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {namespace: berth-system, name: "*"}
    resourceRules:
    - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
    nonResourceRules:
    - {verbs: ["*"], nonResourceURLs: ["*"]}
