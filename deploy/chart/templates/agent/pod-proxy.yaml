{{- $access := include "nodesteward.agent.podAccess" . | fromJson }}
{{- if $access.podProxy }}
{{- $agent := dict "root" . "component" "agent" }}
{{- /* No data: each replica of the controller adds its address and certificate, which a render would take away again. */}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nodesteward.metadata" (merge (dict "name" $access.configMap "namespace" .Release.Namespace) $agent) | nindent 2 }}
---
{{ include "nodesteward.boundRole" (merge (dict "name" (printf "%s-pod-proxy" $access.account) "scope" "$release") $agent) }}
{{- end }}
