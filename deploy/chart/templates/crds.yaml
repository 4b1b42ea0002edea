{{- /* Helm never upgrades what lies in a chart's crds folder, so they are rendered like any other object. */}}
{{- if .Values.crds.enabled }}
{{- /* Deleting a CRD deletes every object of its kind. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- $labels := merge (dict "app.kubernetes.io/name" .Chart.Name) (include "nodesteward.versionLabels" . | fromYaml) }}
{{- $paths := list }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $paths = append $paths $path }}
{{- end }}
{{- if include "nodesteward.reclaim.installsCustomNodeResource" . }}
{{- $paths = append $paths "files/katalyst/customnoderesources.yaml" }}
{{- end }}
{{- range $path := $paths }}
{{- $crd := $.Files.Get $path | fromYaml }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $keep "labels" $labels)) | toYaml }}
{{- end }}
{{- end }}
