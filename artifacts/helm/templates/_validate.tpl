{{- define "berth.validate" }}
  {{- $external := .Values.etcd.external }}
  {{- if and $external.servers .Values.backup.enabled }}
    {{- fail "backup.enabled is for the shipped etcd, and excludes etcd.external.servers" }}
  {{- end }}
  {{- if and $external.tlsSecret (not $external.servers) }}
    {{- fail "etcd.external.tlsSecret needs etcd.external.servers" }}
  {{- end }}
  {{- /* The cluster would refuse these changes, but only once the rest had been applied. */}}
  {{- with lookup "scheduling.k8s.io/v1" "PriorityClass" "" "berth" }}
    {{- if ne .preemptionPolicy "Never" }}
      {{- fail "the PriorityClass cannot be changed in place: run 'kubectl delete priorityclass berth', and upgrade again" }}
    {{- end }}
  {{- end }}
  {{- with lookup "apps/v1" "StatefulSet" "berth-system" "berth-etcd" }}
    {{- if and (not $external.servers) (ne $.Values.ha (eq .spec.podManagementPolicy "Parallel")) }}
      {{- fail "ha cannot be changed while the shipped etcd is installed: see docs/backup.md" }}
    {{- end }}
  {{- end }}
{{- end }}
