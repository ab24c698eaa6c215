# Backups of the shipped etcd, and the Jobs that mend it. See docs/backup.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/part-of: berth
resources:
- backup.yaml
- restore.yaml
- replace-member.yaml
# As in ../base/kustomization.yaml.
images:
- name: berth
  newName: berth
  newTag: dev
