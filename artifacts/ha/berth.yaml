apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth-system
spec:
  replicas: 3
  template:
    spec:
      containers:
      - name: berth
        env:
        - name: STORAGE_URLS
          value: "https://berth-etcd-0.berth-etcd.berth-system.svc:2379,\
            https://berth-etcd-1.berth-etcd.berth-system.svc:2379,\
            https://berth-etcd-2.berth-etcd.berth-system.svc:2379"
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth
