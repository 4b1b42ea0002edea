{{- $reclaim := include "nodesteward.reclaim" . | fromJson }}
{{- if and $reclaim.enabled $reclaim.priorityClass.create }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "nodesteward.metadata" (dict "root" . "component" "reclaim" "name" $reclaim.priorityClass.name) | nindent 2 }}
description: Batch pods on reclaimed CPU and memory. They preempt nothing, and are the first to be evicted.
value: {{ int $reclaim.priorityClass.value }}
preemptionPolicy: Never
{{- end }}
