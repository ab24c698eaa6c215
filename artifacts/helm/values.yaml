# The image that "make image" builds.
image:
  repository: berth
  tag: dev
  # Names of Secrets in berth-system.
  pullSecrets: []

# Three replicas, and three etcd members. With the shipped etcd this cannot be changed later.
ha: false

# Added to the command line of berth serve.
extraArgs: []

# Replaces the resources of berth's container.
resources: {}

etcd:
  # Replaces the resources of the shipped etcd's container.
  resources: {}
  # Of the shipped etcd's volumes and of the backups. Empty means the cluster's default.
  storageClassName: ""
  external:
    # URLs of an etcd to use in place of the shipped one.
    servers: []
    # A Secret in berth-system with ca.crt, tls.crt and tls.key.
    tlsSecret: ""

guard:
  # "off", audit, enforce or strict. See docs/guard.md.
  mode: "off"

# Lets berth delete the pods that a binding names as victims.
preemption:
  enabled: false

# Runs berth-gang-scheduler.
gangScheduler:
  enabled: false
  # More flags for it, such as --scheduler-name=volcano.
  extraArgs: []

# Backs up the shipped etcd. See docs/backup.md.
backup:
  enabled: false
