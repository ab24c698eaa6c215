# Three replicas of berth and three etcd members. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/part-of: berth
resources:
- ../base
- disruption.yaml
patches:
- path: berth.yaml
- path: etcd.yaml
