# A stock kube-scheduler that commits through berth: kube-scheduler --config=THIS-FILE
#
# The scheduler's user needs the ClusterRole berth:scheduler besides system:kube-scheduler:
#   kubectl create clusterrolebinding berth:kube-scheduler --clusterrole=berth:scheduler --user=system:kube-scheduler
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
# Schedulers that run side by side each need a lease of their own, or none.
leaderElection:
  leaderElect: false
profiles:
# It takes the pods that have this spec.schedulerName, and runs beside the cluster's own scheduler.
# WARNING: do not make it default-scheduler. It binds nothing while berth is down, so once
# berth's pod or its etcd's was evicted, nothing could schedule that pod, or any other.
- schedulerName: berth
extenders:
- # kube-apiserver's address, as in the kubeconfig.
  urlPrefix: https://KUBE-APISERVER/apis/berth.dev/v1alpha1/extender
  filterVerb: filter
  # Without it the scheduler may evict pods from a node that berth then refuses.
  preemptVerb: preempt
  bindVerb: bind
  # Send the names of nodes, not whole Nodes.
  nodeCacheCapable: true
  # True would let the scheduler bind around berth whenever berth does not answer.
  ignorable: false
  httpTimeout: 35s
  # An extender does not use the kubeconfig: give the same user's certificate here.
  enableHTTPS: true
  tlsConfig:
    caFile: /etc/kubernetes/pki/ca.crt
    certFile: /etc/kubernetes/pki/scheduler.crt
    keyFile: /etc/kubernetes/pki/scheduler.key
