# The guard, refusing what would break a hard constraint. While berth is down, all goes through. See docs/guard.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/part-of: berth
resources:
- webhook.yaml
