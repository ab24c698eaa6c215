# The scheduler of the pods with "schedulerName: berth-gang". berth must be installed. See docs/gangs.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/part-of: berth
resources:
- rbac.yaml
- scheduler.yaml
# The same image as berth's own.
images:
- name: berth
  newName: berth
  newTag: dev
