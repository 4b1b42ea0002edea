# shellcheck shell=bash

step "Run a pod that asks for three GPUs, when node1 has only two left"
show "kubectl apply -f scripts/demo.d/31-three-gpus.yaml"
await_running three-gpus
show_pods three-gpus
expect ".*three-gpus +Running +node2"
await "the Event of node2's reopening" has_event node2 Reopened
show_events node2
expect ".*Cordoned .*Reopened .*three-gpus.*"
passed "The controller reopened node2 for the pod, which runs there."
