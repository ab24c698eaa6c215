{{- /* Each of these changes its first argument in place, and prints nothing. */ -}}

{{- define "berth.adjust" }}
  {{- $object := first . }}
  {{- $values := last . }}
  {{- $spec := dig "spec" "jobTemplate" "spec" $object.spec $object | default dict }}
  {{- with dig "template" "spec" nil $spec }}
    {{- include "berth.image" (list . $values.image) }}
    {{- if and (eq $object.kind "Deployment") (eq $object.metadata.name "berth") }}
      {{- include "berth.server" (list . $values) }}
    {{- else if eq $object.metadata.name "berth-gang-scheduler" }}
      {{- $container := first .containers }}
      {{- $_ := set $container "command" (concat $container.command (default list $values.gangScheduler.extraArgs)) }}
    {{- else if and (eq $object.kind "StatefulSet") $values.etcd.resources }}
      {{- $_ := set (first .containers) "resources" $values.etcd.resources }}
    {{- end }}
  {{- end }}
  {{- with $class := $values.etcd.storageClassName }}
    {{- range ternary (list $object) $spec.volumeClaimTemplates (eq $object.kind "PersistentVolumeClaim") }}
      {{- $_ := set .spec "storageClassName" $class }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "berth.image" }}
  {{- $pod := first . }}
  {{- $image := last . }}
  {{- range concat $pod.containers (default list $pod.initContainers) }}
    {{- $_ := set . "image" (print $image.repository ":" $image.tag) }}
  {{- end }}
  {{- range $image.pullSecrets }}
    {{- $_ := set $pod "imagePullSecrets" (append (default list $pod.imagePullSecrets) (dict "name" .)) }}
  {{- end }}
{{- end }}

{{- define "berth.server" }}
  {{- $pod := first . }}
  {{- $values := last . }}
  {{- $container := first $pod.containers }}
  {{- if $values.etcd.external.servers }}
    {{- include "berth.externalEtcd" (list $pod $values.etcd.external) }}
  {{- end }}
  {{- $_ := set $container "command" (concat $container.command (default list $values.extraArgs)) }}
  {{- with $values.resources }}
    {{- $_ := set $container "resources" . }}
  {{- end }}
{{- end }}

{{- define "berth.externalEtcd" }}
  {{- $pod := first . }}
  {{- $etcd := last . }}
  {{- $container := first $pod.containers }}
  {{- $_ := unset $pod "initContainers" }}
  {{- range $container.env }}
    {{- if eq .name "STORAGE_URLS" }}
      {{- $_ := set . "value" (join "," $etcd.servers) }}
    {{- end }}
  {{- end }}
  {{- $command := list }}
  {{- range without $container.command "--etcd-maintenance" }}
    {{- if or $etcd.tlsSecret (not (contains "/run/etcd-tls/" .)) }}
      {{- $command = append $command . }}
    {{- end }}
  {{- end }}
  {{- $_ := set $container "command" $command }}
  {{- range $pod.volumes }}
    {{- if and (eq .name "etcd-tls") $etcd.tlsSecret }}
      {{- $_ := set (unset . "emptyDir") "secret" (dict "secretName" $etcd.tlsSecret) }}
    {{- end }}
  {{- end }}
{{- end }}
