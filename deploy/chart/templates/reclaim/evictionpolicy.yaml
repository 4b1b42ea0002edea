{{- if and (include "nodesteward.agent.podAccess" . | fromJson).directPodAccess (include "nodesteward.reclaim" . | fromJson).enabled }}
{{- $agent := dict "root" . "component" "agent" }}
{{- $_ := set $agent "name" (printf "%s-evictions" (include "nodesteward.name" $agent)) }}
{{- /* Admission is not shown the pod that an eviction is about. So this policy takes pods as its parameters, and the
       API server runs it once for each pod of the eviction's namespace. */}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "nodesteward.metadata" $agent | nindent 2 }}
spec:
  paramKind: {apiVersion: v1, kind: Pod}
  matchConstraints:
    {{- /* It spares others' evictions that cost, which a match condition would not. The agents' other policy insists on it. */}}
    objectSelector:
      matchLabels: {nodesteward.dev/evicted-by: agent}
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], resources: [pods/eviction], operations: [CREATE]}
  {{- $condition := dict "name" "is-the-evicted-pod" "expression" "params.metadata.name == request.name" }}
  {{- include "nodesteward.agent.policySubject" (dict "root" . "condition" $condition) | nindent 2 }}
  validations:
    - expression: >-
        params.spec.?nodeName.orValue("") == variables.node &&
        {{- include "nodesteward.cel.isBatch" "dyn(params)" | nindent 8 }}
      messageExpression: '"the agent of " + variables.node + " may evict only the batch pods of that node"'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "nodesteward.metadata" $agent | nindent 2 }}
spec:
  policyName: {{ quote $agent.name }}
  paramRef:
    selector: {}
    {{- /* Only by the 404 does an agent learn that the pod has gone already. */}}
    parameterNotFoundAction: Allow
  validationActions: [Deny]
{{- end }}
