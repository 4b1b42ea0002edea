# shellcheck shell=bash
# Leaves node2 cordoned by the policy idle-workers.

step "Let the NPU pod go, and ask what cordoning would do"
# It may be on node2, and a pod that holds a device keeps its node open.
show "kubectl delete pod npu"
show "kubectl apply -f scripts/demo.d/30-cordon-policy.yaml"
await "the dry run to pick node2" has_event node2 WouldCordon
show "kubectl get nodereports"
show "nodesteward plan"
expect ".*node1 +keep .*node2 +cordon .*"
passed "By the agents' reports node2 is idle, and its pods would fit on node1."

step "End the dry run"
show "kubectl patch cordonpolicy idle-workers --type merge -p '{\"spec\": {\"dryRun\": false}}'"
await "node2 to be cordoned" has cordonpolicy/idle-workers .status.cordoned 1
show "kubectl get nodes --label-columns nodesteward.dev/idle"
expect ".*node1 +Ready +.*node2 +Ready +.* true.*"
show "kubectl get cordonpolicies"
show_decisions idle-workers
passed "node2 takes no more pods, and the policy's status says why."
