{{- range $pool := include "nodesteward.agent.pools" . | fromJsonArray }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $pool.name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- toYaml $pool.selector | nindent 4 }}
    {{- include "nodesteward.versionLabels" $ | nindent 4 }}
data:
  {{- dict "config.yaml" $pool.config | toYaml | nindent 2 }}
  {{- /* Also while reclaim is off: agents that a rollout has yet to replace go on reading it. */}}
  {{- dict "reclaim.yaml" (include "nodesteward.reclaim.configText" $) | toYaml | nindent 2 }}
{{- end }}
