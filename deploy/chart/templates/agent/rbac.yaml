{{- if .Values.agent.report.enabled }}
{{- $agent := dict "root" . "component" "agent" }}
---
{{ include "nodesteward.serviceAccount" $agent }}
---
{{ include "nodesteward.boundRole" $agent }}
rules:
  - apiGroups: [nodesteward.dev]
    resources: [nodereports]
    verbs: [create]
  - apiGroups: [nodesteward.dev]
    resources: [nodereports/status]
    verbs: [patch]
  # A report names its Node's UID as its owner.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
{{- end }}
