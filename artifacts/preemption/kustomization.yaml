# The right to delete the cluster's pods, which victims and "whenBroken: Delete" need.
# See docs/gang-scheduling.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/part-of: berth
resources:
- rbac.yaml
