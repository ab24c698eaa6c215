apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-gang-scheduler
  namespace: berth-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-gang-scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-gang-scheduler
    spec:
      serviceAccountName: berth-gang-scheduler
      # Otherwise a gang could preempt its own scheduler.
      priorityClassName: berth
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: scheduler
        image: berth
        command:
        - berth-gang-scheduler
        - --health-address=:8080
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {port: http, path: /readyz}
        livenessProbe:
          httpGet: {port: http, path: /livez}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 100m, memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
