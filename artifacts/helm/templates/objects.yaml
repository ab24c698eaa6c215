{{- /* Every object comes from a kustomization, by way of generated/. The values choose which, and adjust them. */ -}}
{{- include "berth.validate" . }}
{{- $files := list (ternary "ha" "base" .Values.ha) }}
{{- if has .Values.guard.mode (list "audit" "enforce" "strict") }}
  {{- $files = append $files (print "guard-" .Values.guard.mode) }}
{{- end }}
{{- range $file, $component := dict "preemption" .Values.preemption "gang-scheduler" .Values.gangScheduler "backup" .Values.backup }}
  {{- if $component.enabled }}
    {{- $files = append $files $file }}
  {{- end }}
{{- end }}

{{- range $file := $files }}
  {{- $text := $.Files.Get (printf "generated/%s.yaml" $file) | required (print "the chart lacks generated/" $file ".yaml") }}
  {{- range splitList "\n---\n" $text }}
    {{- $object := fromYaml . }}
    {{- $ofShippedEtcd := regexMatch "^berth[-:]etcd" $object.metadata.name }}
    {{- /* Helm cannot own the namespace in which it keeps the release. */}}
    {{- $ofRelease := and (eq $object.kind "Namespace") (eq $object.metadata.name $.Release.Namespace) }}
    {{- if not (or $ofRelease (and $ofShippedEtcd $.Values.etcd.external.servers)) }}
      {{- include "berth.adjust" (list $object $.Values) }}
---
{{ toYaml $object }}
    {{- end }}
  {{- end }}
{{- end }}
