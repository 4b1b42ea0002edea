{{- if and (include "nodesteward.cache.enabled" .) (not .Values.controller.enabled) }}
{{- fail "cache.enabled is true, so controller.enabled must be true too: the controller runs the caches" }}
{{- end }}
{{- if .Values.controller.enabled }}
{{- $controller := dict "root" . "component" "controller" }}
{{- $name := include "nodesteward.name" $controller }}
{{- $dra := (include "nodesteward.dra" . | fromJson).enabled }}
{{- $cache := include "nodesteward.cache.enabled" . }}
{{- $webhook := include "nodesteward.webhook" . | fromJson }}
---
{{ include "nodesteward.serviceAccount" $controller }}
---
{{ include "nodesteward.boundRole" $controller }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  - apiGroups: [nodesteward.dev]
    resources: [nodereports]
    verbs: [list, watch]
  # To withdraw the offer of a silent agent. Also while reclaim is off, since agents then cannot withdraw their own.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- if (include "nodesteward.switches" . | fromJson).cordon }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # To judge whether a pod and its volumes fit on another node.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, csidrivers, storageclasses]
    verbs: [list, watch]
  # To judge requests for extended resources that DRA devices back, and taints on our own devices.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, devicetaintrules]
    verbs: [list, watch]
  # To start no drain that a budget forbids.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [nodesteward.dev]
    resources: [cordonpolicies]
    verbs: [list, watch]
  - apiGroups: [nodesteward.dev]
    resources: [cordonpolicies/status]
    verbs: [patch]
  # The policy that stands for CPU_THRESHOLD and MEMORY_THRESHOLD, and that must go when they do.
  # A name can limit create here because the controller creates it by server-side apply.
  - apiGroups: [nodesteward.dev]
    resources: [cordonpolicies]
    resourceNames: [from-environment]
    verbs: [create, patch, delete]
  {{- if .Values.controller.allowEviction }}
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  {{- end }}
  {{- if $webhook.enabled }}
  # Each replica adds its certificate there.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ quote $webhook.name }}]
    verbs: [list, watch, patch]
  {{- end }}
  {{- if $dra }}
  # What a profile is resolved from. A namespace's labels and annotations choose pools.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [k8s.cni.cncf.io]
    resources: [network-attachment-definitions]
    verbs: [list, watch]
  - apiGroups: [spiderpool.spidernet.io]
    resources: [spiderippools, spidermultusconfigs, spiderclaimparameters]
    verbs: [list, watch]
  # It creates and updates only the profiles that stand for SpiderClaimParameters.
  - apiGroups: [nodesteward.dev]
    resources: [claimprofiles]
    verbs: [list, watch, create, update]
  - apiGroups: [nodesteward.dev]
    resources: [claimprofiles/status]
    verbs: [update]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [list, watch]
  # A template cannot be changed, only replaced.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list, watch, create, delete]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list, watch, create, update, delete]
  {{- end }}
  {{- if $cache }}
  # It patches a spec to retire a labelled worker, and creates only the sets of AlluxioRuntimes.
  - apiGroups: [nodesteward.dev]
    resources: [cacheworkersets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [nodesteward.dev]
    resources: [alluxioruntimes]
    verbs: [get, list, watch, patch]
  - apiGroups: [nodesteward.dev]
    resources: [cacheworkersets/status, alluxioruntimes/status]
    verbs: [patch]
  - apiGroups: [data.fluid.io]
    resources: [datasets]
    verbs: [list, watch]
  # It watches only its own objects. With get it learns whose an object is that has the name it wants.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [apps.kruise.io]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch]
  # To take off the label that has retired a worker, and to replace an outdated pod.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, delete]
  {{- end }}
  {{- if or $dra $cache }}
  # Events about a profile or a cache belong in its namespace.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- end }}
---
{{ include "nodesteward.boundRole" (merge (dict "name" (printf "%s-lease" $name) "namespace" .Release.Namespace) $controller) }}
rules:
  # RBAC cannot limit a plain create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nodesteward-controller]
    verbs: [get, update]
---
{{ include "nodesteward.boundRole" (merge (dict "name" (printf "%s-events" $name) "namespace" "default") $controller) }}
rules:
  # Events about nodes and other cluster-wide objects belong in this namespace.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
{{- end }}
