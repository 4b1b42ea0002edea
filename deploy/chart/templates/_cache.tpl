{{/* Not empty if cache.enabled is set. The reused values of an older release have no such key. */}}
{{- define "nodesteward.cache.enabled" -}}
{{- if dig "cache" "enabled" false .Values.AsMap }}true{{ end -}}
{{- end -}}
