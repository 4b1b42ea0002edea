{{- if (include "nodesteward.dra" . | fromJson).enabled }}
{{- /* No role here may write the status: the agents take their orders from it. */}}
{{- $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
{{- $into := dict "view" (list "view" "edit" "admin") "edit" (list "edit" "admin") }}
{{- range $role := list "view" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "nodesteward.metadata" (dict "root" $ "component" (printf "claimprofiles-%s" $role)) | nindent 2 }}
    {{- range get $into $role }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  - apiGroups: [nodesteward.dev]
    resources: [claimprofiles]
    verbs: {{ get $verbs $role | toJson }}
{{- end }}
{{- end }}
