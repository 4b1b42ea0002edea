{{- if and (include "nodesteward.switches" . | fromJson).agent .Values.agent.report.enabled }}
{{- $agent := dict "root" . "component" "agent" }}
---
{{ include "nodesteward.serviceAccount" (merge (dict "switch" "customNodeResource") $agent) }}
---
{{ include "nodesteward.boundRole" $agent }}
{{- end }}
