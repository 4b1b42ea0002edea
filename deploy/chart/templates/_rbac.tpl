{{/* The ServiceAccount of .component. .root is the chart's context. */}}
{{- define "nodesteward.serviceAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "nodesteward.metadata" (merge (dict "namespace" .root.Release.Namespace) .) | nindent 2 }}
{{- end -}}

{{/* Binds the ServiceAccount of .component to a role, and opens that role for the caller to add its rules.
     The role holds in .namespace, or without one in the whole cluster. .name defaults to the component's. */}}
{{- define "nodesteward.boundRole" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "nodesteward.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ default (include "nodesteward.name" .) .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "nodesteward.name" . | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "nodesteward.metadata" . | nindent 2 }}
{{- end -}}
