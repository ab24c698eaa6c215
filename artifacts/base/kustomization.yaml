apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/part-of: berth
resources:
- namespace.yaml
- rbac/server.yaml
- rbac/certificates.yaml
- rbac/users.yaml
- rbac/viewer.yaml
- secrets.yaml
- priority.yaml
- etcd.yaml
- berth.yaml
- apiservice.yaml
# The image that "make image" builds. Set newName to where you pushed it.
images:
- name: berth
  newName: berth
  newTag: dev
