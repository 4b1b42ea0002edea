# Replaces the prefix of every object's name, which otherwise comes from the release's name.
fullnameOverride: ""

image:
  # No registry publishes this image. Load the archive from `make image` into each node,
  # or push it to a registry of your own and name that here. docs/install.md shows both.
  repository: localhost/nodesteward
  # Empty means the chart's appVersion.
  tag: ""
  # A digest (sha256:...) is used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

crds:
  # Installs the CRDs and upgrades them with the chart. They stay when it is removed.
  # Turn this off if you apply files/crds yourself.
  enabled: true
  # With reclaim.customNodeResource, also a small CRD for that kind, unless Helm finds Katalyst's own.
  # Tools that render without the cluster, as Argo CD does, cannot find it: where it is installed, turn this off.
  customNodeResource: true

dra:
  # The DRA driver, for ClaimProfiles and for resources with `api: dra`. It publishes nothing until one of those, or
  # a library, exists. Off, both daemons lose the rights and mounts for it. Agents also need agent.report.enabled.
  enabled: true
  # A profile may name the networks of its own namespace, and of these.
  sharedNamespaces: [kube-system]

reclaim:
  # Lends idle CPU and memory to batch pods: see docs/reclaim.md. It restarts the agents with the host's processes,
  # writable cgroups and the right to evict, and needs agent.report.enabled. To stop lending, set dryRun first.
  enabled: false
  # Agents take up the next four without a restart.
  # Measures and reports, but offers nothing. Batch pods that run already stay guarded until they end.
  dryRun: false
  # measured, or Katalyst's canonical.
  policy: measured
  # Any other key of the config's reclaim section. For example: {warmUp: 5m, systemPool: {cpu: 1, memory: 1Gi}}
  settings: {}
  # Keeps a Katalyst CustomNodeResource for each node, for `kubectl get kcnr`.
  customNodeResource: false

  # The least CPU that an agent requests with reclaim, so that it gets to run when the node is busiest.
  agentCpu: 100m
  # On Kubernetes 1.30 and newer, a ValidatingAdmissionPolicy holds each agent's token to its own node.
  admissionPolicy: true
  # For batch pods to name. It preempts nothing, and puts them first in line for the kubelet's own evictions.
  priorityClass:
    create: true
    name: nodesteward-batch
    # Kubernetes lets nobody change it: give the class another name too.
    value: -1000

cache:
  # Runs CacheWorkerSets and AlluxioRuntimes: see docs/cache.md. It is off by default because the controller may then
  # make workloads and delete pods in every namespace. Turned off again, workers run on, but none is drained or updated.
  enabled: false

agent:
  # The config of every node that is in no pool: a map, or the text of a config file
  # (--set-file agent.config=config.yaml). Left unset, the agent offers nothing.
  # Agents take up a change without a restart. For example:
  #
  #   config:
  #     domain: example.com
  #     devices:
  #       - name: fuse
  #         groups: [{count: 10, paths: [{path: /dev/fuse}]}]
  config:
  # device-plugin or dra, for every resource that names no api of its own. Empty leaves it to the config.
  api: ""

  # The node label whose value says which pool a node is in. A label has one value, so pools cannot overlap.
  poolLabel: ""
  # A config for each value of poolLabel. It replaces agent.config on those nodes; the two are not merged.
  #
  #   pools:
  #     inference:
  #       config:
  #         domain: example.com
  #         devices: [{name: npu, count: 8}]
  pools: {}

  # Host directories that the agent can see, mounted read-only below /host. To show it less, list /dev, /sys, /proc
  # (for the node's usage) and every other directory that your config names. One that a node lacks is created there.
  hostPaths: ["/"]
  # The host directory that holds the kubelet's device-plugins, plugins_registry, plugins and pod-resources.
  kubeletDir: /var/lib/kubelet
  # The host directory where the agent writes CDI files. The container runtime must read it.
  cdiDir: /var/run/cdi

  report:
    # Each agent writes its node's devices, links and usage to a NodeReport. Cordoning needs that where there is no
    # metrics server. Turned off, the agent has no API token, and so no DRA.
    enabled: true
    # Each report is one write to the API server. Usage older than 3m is stale, and cordons nothing.
    interval: 1m

  # Serves /healthz, /readyz and /metrics on the node's own network, so it must be free on every node.
  port: 9817
  # One of debug, info, warn, error.
  logLevel: info

  resources:
    requests:
      cpu: 10m
      memory: 24Mi

  # How many nodes of each pool (a count or a percentage) may be without an agent during an upgrade.
  maxUnavailable: 1
  priorityClassName: system-node-critical
  # Applies to every pool.
  nodeSelector:
    kubernetes.io/os: linux
  # Nodes with special hardware are often tainted, and they are the ones that need the agent.
  tolerations:
    - operator: Exists
  podLabels: {}
  podAnnotations: {}

controller:
  # The controller resolves ClaimProfiles, makes DeviceClasses and runs caches. It also cordons idle nodes and reopens them,
  # but changes no node until a CordonPolicy exists.
  # Delete the policies before you turn it off, or their nodes stay cordoned.
  enabled: true

  # Setting either makes a CordonPolicy named from-environment for all workers, and so starts cordoning.
  # Each is a whole percentage of allocatable, and 30 when only the other is set.
  cpuThreshold:
  memoryThreshold:
  # The right to evict pods, which only a policy with `drain: true` uses.
  allowEviction: true

  # One leads, and the others stand by.
  replicas: 2
  # About how long the cluster is without a leader when one dies.
  leaseDuration: 15s
  # One of debug, info, warn, error.
  logLevel: info

  # Its memory grows with the number of pods in the cluster, so there is no limit.
  resources:
    requests:
      cpu: 10m
      memory: 64Mi

  priorityClassName: system-cluster-critical
  nodeSelector:
    kubernetes.io/os: linux
  # It prefers control-plane nodes, which are never cordoned. It always tolerates a cordon, whatever is listed here.
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  podLabels: {}
  podAnnotations: {}
