# Binds both workers in gang.yaml, or neither. Send it with kubectl create.
apiVersion: berth.dev/v1alpha1
kind: BindingSet
metadata:
  name: train-42
mode: Atomic
bindings:
- metadata: {name: worker-0}
  target: {name: gpu-1}
- metadata: {name: worker-1}
  target: {name: gpu-2}
