# Assigns the pod in pod.yaml to the host in host.yaml, and gives the pod this annotation, in one
# transaction. A binding is a request and is not stored: send it with kubectl create.
apiVersion: berth.dev/v1alpha1
kind: Binding
metadata:
  name: web
  annotations: {example.com/task: t-17}
target:
  name: h1
