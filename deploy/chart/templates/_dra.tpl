{{/* The values under `dra` as JSON, and onAgents, which also needs their API token. The defaults are repeated here
     because `helm upgrade --reuse-values` takes none from values.yaml, and an older release has no such key. */}}
{{- define "nodesteward.dra" -}}
{{- $enabled := dig "dra" "enabled" true .Values.AsMap -}}
{{- $onAgents := and $enabled .Values.agent.report.enabled -}}
{{- if and (eq (default "" .Values.agent.api) "dra") (not $onAgents) -}}
  {{- fail "agent.api is dra, so dra.enabled and agent.report.enabled must both be true" -}}
{{- end -}}
{{- $shared := dig "dra" "sharedNamespaces" (list "kube-system") .Values.AsMap -}}
{{- dict "enabled" $enabled "onAgents" $onAgents "sharedNamespaces" $shared | toJson -}}
{{- end -}}
