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
  {{- if (include "nodesteward.dra" . | fromJson).onAgents }}
  # Its own Node's labels and declared subnets, and the profiles that it judges the node by.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [nodesteward.dev]
    resources: [claimprofiles]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [list, watch, create, update, delete]
  # The kubelet names a claim to prepare, and no more. Its pod may have an LD_PRELOAD to keep, or need a warning.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- end }}
{{- end }}
