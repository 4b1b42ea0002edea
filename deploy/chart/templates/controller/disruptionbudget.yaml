{{- if .Values.controller.enabled }}
{{- $controller := dict "root" . "component" "controller" "namespace" .Release.Namespace }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "nodesteward.metadata" $controller | nindent 2 }}
spec:
  {{- /* Not minAvailable, with which a lone replica would block every drain of its node. */}}
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "nodesteward.selector" $controller | nindent 6 }}
{{- end }}
