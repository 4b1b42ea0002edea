{{- if include "nodesteward.agent.hasAdmissionPolicies" . }}
{{- $agent := dict "root" . "component" "agent" }}
{{- $reclaim := include "nodesteward.reclaim" . | fromJson }}
{{- $writesPods := and $reclaim.enabled (include "nodesteward.agent.podAccess" . | fromJson).directPodAccess }}
{{- $lent := list "resource.katalyst.kubewharf.io/reclaimed_millicpu" "resource.katalyst.kubewharf.io/reclaimed_memory" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "nodesteward.metadata" $agent | nindent 2 }}
spec:
  {{- /* Only what the agents have permission to write: everybody's requests of these kinds are looked at. */}}
  matchConstraints:
    matchPolicy: Exact
    resourceRules:
      - apiGroups: [nodesteward.dev]
        apiVersions: ["*"]
        resources: [nodereports, nodereports/status, nodeheartbeats]
        operations: ["*"]
      - {apiGroups: [events.k8s.io], apiVersions: ["*"], resources: [events], operations: [CREATE]}
      {{- if (include "nodesteward.dra" . | fromJson).onAgents }}
      - {apiGroups: [resource.k8s.io], apiVersions: ["*"], resources: [resourceslices], operations: ["*"]}
      {{- end }}
      {{- if $reclaim.enabled }}
      - {apiGroups: [""], apiVersions: ["*"], resources: [nodes/status], operations: [UPDATE]}
      {{- if $writesPods }}
      - {apiGroups: [""], apiVersions: ["*"], resources: [pods], operations: [DELETE]}
      - {apiGroups: [""], apiVersions: ["*"], resources: [pods/eviction], operations: [CREATE]}
      {{- end }}
      - apiGroups: [node.katalyst.kubewharf.io]
        apiVersions: ["*"]
        resources: [customnoderesources, customnoderesources/status]
        operations: ["*"]
      {{- end }}
  {{- include "nodesteward.agent.policySubject" (dict "root" .) | nindent 2 }}
    - name: kind
      expression: 'request.?subResource.orValue("") == "eviction" ? "evictions" : request.resource.resource'
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: both
      expression: '[variables.new, variables.old].filter(side, side != null)'
    - name: writesWhole
      expression: >-
        variables.kind in ["nodereports", "nodeheartbeats", "resourceslices", "customnoderesources"] &&
        request.operation != "DELETE" && request.?subResource.orValue("") == ""
  validations:
    - expression: variables.node != ""
      message: the agent's token must be bound to its pod, so that it names a node
      reason: Forbidden
    {{- /* An Event has room for 128 bytes of the name. Evictions have a policy of their own. */}}
    - expression: >-
        variables.kind == "evictions" || variables.both.all(side,
          variables.kind in ["pods", "resourceslices"] ? side.spec.?nodeName.orValue("") == variables.node :
          variables.kind == "events" ? side.?reportingInstance.orValue("") ==
            (size(variables.node) > 128 ? variables.node.substring(0, 128) : variables.node) :
          side.metadata.name == variables.node)
      messageExpression: '"the agent of " + variables.node + " may change only what belongs to that node"'
      reason: Forbidden
    {{- /* Otherwise the object would outlast the node, or hold up a cleanup or its owner's deletion. */}}
    - expression: >-
        !variables.writesWhole || !has(variables.new.metadata.finalizers) &&
        [variables.new.metadata.?ownerReferences.orValue([])].all(owners, size(owners) == 1 &&
          owners[0].apiVersion + "/" + owners[0].kind ==
            (variables.kind == "nodeheartbeats" ? "nodesteward.dev/v1alpha1/NodeReport" : "v1/Node") &&
          owners[0].name == variables.node && !owners[0].?blockOwnerDeletion.orValue(false))
      message: >-
        an object that the agent creates must have the agent's Node as its only owner, and no finalizer;
        a NodeHeartbeat's owner is the NodeReport
      reason: Forbidden
    - expression: >-
        variables.kind != "resourceslices" || variables.both.all(side, side.spec.driver == "nodesteward.dev")
      message: the agent may change only the slices of the driver nodesteward.dev
      reason: Forbidden
    {{- /* The scheduler knows a device by its pool, and a slice's name can be taken only once. The names are those of
           api/nodesteward/dra_names.cc, which shortens long ones with a hash that CEL cannot compute. */}}
    - expression: >-
        variables.kind != "resourceslices" || request.operation == "DELETE" ||
        [variables.new.spec.pool.name].all(pool,
          (size(variables.node) > 160 || pool.split("/")[0] == variables.node) &&
          [pool.replace(".", "-").replace("/", "-")].all(stem,
            variables.new.metadata.name.startsWith(size(stem) > 100 ? stem.substring(0, 32) : stem + "-nodesteward.dev-")))
      message: the agent's pools and slices must be named after its node
      reason: Forbidden
    - expression: >-
        variables.kind != "events" ||
        variables.new.?reportingController.orValue("") == "nodesteward.dev/agent" &&
        variables.new.?regarding.?kind.orValue("") == "Pod" &&
        !has(variables.new.metadata.finalizers) && !has(variables.new.metadata.ownerReferences)
      message: the agent may record Events only about pods, in its own name, and with no owner or finalizer
      reason: Forbidden
    {{- if $reclaim.enabled }}
    {{- /* A write to a Node's status may change its metadata too. */}}
    - expression: >-
        variables.kind != "nodes" ||
        {{- include "nodesteward.cel.changesOnly" (list "metadata" "annotations" "managedFields" "resourceVersion") | nindent 8 }} &&
        {{- include "nodesteward.cel.changesOnly" (list "metadata.annotations" "nodesteward.dev/lent-at") | nindent 8 }}
      message: the agent may not change its Node's labels or other metadata, except for the annotation nodesteward.dev/lent-at
      reason: Forbidden
    - expression: >-
        variables.kind != "nodes" ||
        {{- include "nodesteward.cel.changesOnly" (list "status" "capacity" "allocatable") | nindent 8 }} &&
        {{- include "nodesteward.cel.changesOnly" (prepend $lent "status.capacity") | nindent 8 }} &&
        {{- include "nodesteward.cel.changesOnly" (prepend $lent "status.allocatable") | nindent 8 }}
      message: in its Node's status, the agent may change only the reclaimed resources
      reason: Forbidden
    - expression: >-
        variables.kind != "customnoderesources" || (
        request.operation == "CREATE" ? size(variables.new.?spec.orValue({})) == 0 :
        request.operation == "DELETE" ?
          variables.old.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("") == "nodesteward" :
        {{- include "nodesteward.cel.changesOnly" (list "status" "resources") | nindent 8 }} &&
        {{- include "nodesteward.cel.changesOnly" (list "status.resources" "capacity" "allocatable") | nindent 8 }} &&
        {{- include "nodesteward.cel.changesOnly" (prepend $lent "status.resources.capacity") | nindent 8 }} &&
        {{- include "nodesteward.cel.changesOnly" (prepend $lent "status.resources.allocatable") | nindent 8 }})
      message: in a CustomNodeResource, the agent may write only the reclaimed resources, and it may delete only its own
      reason: Forbidden
    {{- end }}
    {{- if $writesPods }}
    - expression: >-
        variables.kind != "pods" ||
        {{- include "nodesteward.cel.isBatch" "variables.old" | nindent 8 }}
      message: the agent may delete only batch pods
      reason: Forbidden
    - expression: >-
        variables.kind != "evictions" ||
        variables.new.metadata.?labels[?"nodesteward.dev/evicted-by"].orValue("") == "agent"
      message: the agent's evictions must have the label nodesteward.dev/evicted-by=agent, as they do from this chart's image
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "nodesteward.metadata" $agent | nindent 2 }}
spec:
  policyName: {{ include "nodesteward.name" $agent | quote }}
  validationActions: [Deny]
{{- end }}
