apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: berth-etcd
  namespace: berth-system
spec:
  replicas: 3
  # No member is ready without another, so all start at once. The field is immutable, which also
  # stops this overlay from being applied over the base: two new members would form a second
  # cluster beside the one that has the data.
  podManagementPolicy: Parallel
  template:
    spec:
      containers:
      - name: etcd
        env:
        - name: MEMBERS
          value: "berth-etcd-0=https://berth-etcd-0.berth-etcd.berth-system.svc:2380,\
            berth-etcd-1=https://berth-etcd-1.berth-etcd.berth-system.svc:2380,\
            berth-etcd-2=https://berth-etcd-2.berth-etcd.berth-system.svc:2380"
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels:
                app.kubernetes.io/name: berth-etcd
      topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth-etcd
