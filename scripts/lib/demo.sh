# shellcheck shell=bash
# The words that the scenes in scripts/demo.d are written in.

BOLD='' DIM='' GREEN='' PLAIN=''
if [[ -t 1 && ! ${NO_COLOR:-} && ${TERM:-dumb} != dumb ]]; then
  BOLD=$'\e[1m' DIM=$'\e[2m' GREEN=$'\e[32m' PLAIN=$'\e[0m'
fi
WAIT_SECONDS=${CLUSTER_TIMEOUT:-120}
steps=0
# What the last shown command printed.
output=''

kubectl() { scripts/cluster run kubectl "$@"; }
helm() { scripts/cluster run helm "$@"; }
nodesteward() { scripts/cluster run build/nodesteward "$@"; }

# step TITLE: begins the next numbered step.
step() { printf '\n%s%d. %s%s\n' "$BOLD" $((++steps)) "$1" "$PLAIN"; }

# passed TEXT: states what has just been checked.
passed() { printf '   %s✓%s %s\n' "$GREEN" "$PLAIN" "$1"; }

# transcribe PROMPT LINE CMD...: prints LINE as if typed at PROMPT, runs CMD, and prints and keeps its output.
transcribe() {
  local status=0
  printf '   %s%s$%s %s\n' "$DIM" "$1" "$PLAIN" "$2"
  output=$("${@:3}" 2>&1) || status=$?
  [[ ! $output ]] || printf '     %s%s%s\n' "$DIM" "${output//$'\n'/$'\n'     }" "$PLAIN"
  ((status == 0)) || die "step $steps: '$2' exited with $status; its output is above"
}

# show LINE, on_node NODE LINE, in_pod POD LINE: run a shell line there, in plain view.
show() { transcribe '' "$1" eval "$1"; }
on_node() { transcribe "$1" "$2" scripts/cluster on "$1" sh -c "$2"; }
in_pod() { transcribe "pod/$1" "$2" kubectl exec "$1" -- sh -c "$2"; }

# expect PATTERN: ends the demo unless the whole of the last output matches the extended regular expression.
expect() { [[ $output =~ ^($1)$ ]] || die "step $steps: expected output like '$1', but got '$output'"; }

# await WHAT CMD...: repeats CMD until it succeeds.
await() {
  local deadline=$((SECONDS + WAIT_SECONDS))
  # In a subshell, or a signal's trap would run with its output silenced too.
  until ("${@:2}") &>/dev/null; do
    ((SECONDS < deadline)) || die "step $steps: waited $WAIT_SECONDS s for $1; on a slow machine, raise CLUSTER_TIMEOUT"
    sleep 0.2
  done
}

# has OBJECT JSONPATH VALUE
has() { [[ $(kubectl get "$1" --output "jsonpath={$2}") == "$3" ]]; }

await_running() { await "pod $1 to run" has "pod/$1" .status.phase Running; }

# show_pods POD...: the phase and the node of each.
show_pods() { show "kubectl get pod $* -o custom-columns=POD:.metadata.name,PHASE:.status.phase,NODE:.spec.nodeName"; }

# await_offer NODE RESOURCE COUNT
await_offer() { await "$1 to offer $3 of $2" has "node/$1" ".status.allocatable.${2//./\\.}" "$3"; }

# show_offers RESOURCE...: a table of how many of each every node offers.
show_offers() {
  local resource columns=NODE:.metadata.name
  for resource; do columns+=",$resource:.status.allocatable.${resource//./\\.}"; done
  echo
  kubectl get nodes --output "custom-columns=$columns" | sed 's/^/     /'
  echo
}

# has_event NODE REASON
has_event() { [[ $(kubectl get events --field-selector "involvedObject.name=$1,reason=$2" --output name) ]]; }

# show_events NODE: what the controller has said about the node, oldest first.
show_events() {
  show "kubectl get events --field-selector involvedObject.name=$1,reportingComponent=nodesteward.dev/controller \\
       --sort-by .eventTime -o custom-columns=REASON:.reason,MESSAGE:.message"
}

# show_decisions POLICY: the reason that its status gives for each node.
show_decisions() {
  show "kubectl get cordonpolicy $1 -o jsonpath='{range .status.nodes[*]}{.name}: {.message}{\"\\n\"}{end}'"
}
