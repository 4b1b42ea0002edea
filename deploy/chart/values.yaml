# Replaces the prefix of every object's name, which otherwise comes from the release's name.
fullnameOverride: ""

image:
  # No registry publishes this image. Load the archive from `make image` into each node,
  # or push it to a registry of your own and name that here. docs/how-to/install.md shows both.
  repository: localhost/nodesteward
  # Empty means the chart's appVersion.
  tag: ""
  # A digest (sha256:...) is used instead of the tag.
  digest: ""
  # Always, IfNotPresent or Never.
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

devices:
  # Advertises the devices that the agents' config names: see docs/reference/configuration.md.
  # If false, the agents ignore those devices and lose the mounts for device plugins. If dra.enabled is false too, they
  # see only /proc and /sys, and unless reclaim is enabled they do not run as root.
  enabled: true

dra:
  # The DRA driver, for ClaimProfiles and for resources with `api: dra`. It publishes nothing until one of those, or
  # a library, exists. If false, both daemons lose its permissions. The agents also need agent.report.enabled.
  enabled: true
  # A profile may name the networks of its own namespace, and of these.
  sharedNamespaces: [kube-system]

reclaim:
  # Advertises idle CPU and memory to batch pods: see docs/how-to/reclaim.md. Enabling it restarts the agents with
  # hostPID and writable cgroups, and lets them evict. It needs agent.report.enabled. To stop reclaim, set dryRun first.
  enabled: false
  # The agents apply the next four values without a restart.
  # Measures and reports, but advertises nothing. Running batch pods stay under the guards until they end.
  dryRun: false
  # measured, or Katalyst's canonical.
  policy: measured
  # Any other key of the config's reclaim section. For example: {warmUp: 5m, systemPool: {cpu: 1, memory: 1Gi}}
  settings: {}
  # Maintains a Katalyst CustomNodeResource for each node, for `kubectl get kcnr`.
  customNodeResource: false

  # Limits how fast batch pods send while a node's uplink is busy. It gives the agents the capabilities NET_ADMIN,
  # SYS_ADMIN and SYS_PTRACE. Where a link reports no speed, as in most virtual machines, set settings.networkBandwidth.
  limitNetwork: true
  # The least CPU that an agent requests with reclaim, so that it gets to run when the node is busiest.
  agentCpu: 100m
  # Another name for agent.admissionPolicy. Either turns the policies off.
  admissionPolicy: true
  # The PriorityClass for batch pods. It preempts nothing, and puts them first in line for the kubelet's own evictions.
  priorityClass:
    # Turn this off to create the class yourself.
    create: true
    # What batch pods give as their priorityClassName.
    name: nodesteward-batch
    # The value of a PriorityClass is immutable, so change the name whenever you change this.
    value: -1000

cache:
  # Runs CacheWorkerSets and AlluxioRuntimes: see docs/how-to/caches.md. It is off by default, because it lets the
  # controller create workloads and delete pods in every namespace. If you disable it later, the workers keep running,
  # but none is drained or updated.
  enabled: false

cordon:
  # Cordons idle nodes and uncordons them, once a CordonPolicy exists: see docs/how-to/cordoning.md. If false, the
  # controller cannot cordon or evict. Delete the policies before you disable it, or their nodes stay cordoned.
  enabled: true

power:
  # Powers cordoned nodes off and on, once a PowerPolicy exists: see docs/how-to/power.md. It lets the controller read
  # the Secrets in the release's namespace. Delete the policies before you disable it.
  enabled: false
  # For the driver Metal3. It lets the controller read and patch every BareMetalHost.
  metal3: false
  # For the driver Job. It lets the controller create Jobs in the release's namespace, even privileged ones.
  jobs: false

webhook:
  # A mutating webhook that adds a pod's claim, networks and limits from one annotation, and converts pods written for
  # Katalyst: see docs/how-to/webhook.md. The controller serves it with a certificate of its own. While it is down, pods
  # are admitted unchanged, except in namespaces with the label nodesteward.dev/webhook=required.
  enabled: false
  # The port on the controller's pods. The API server must be able to reach it.
  port: 9443

cleanup:
  # `helm uninstall` first runs `nodesteward cleanup`, and stops if that refuses: see docs/how-to/uninstall.md.
  # It acts on the whole cluster, so turn it off in a release that is not the only one.
  enabled: true
  # Evicts the pods that use nodesteward's devices, claims or reclaimed resources, instead of refusing to uninstall.
  evict: false
  # `helm template` leaves the hook out, since kubectl would run it at once. Turn this on for a tool that uses
  # `helm template` and supports pre-delete hooks.
  inTemplate: false

# See docs/how-to/monitoring.md. The first two need the Prometheus Operator's CRDs.
monitoring:
  podMonitor:
    # Makes Prometheus scrape the agents and the controller.
    enabled: false
    # Such as 30s. Empty leaves it to Prometheus.
    interval: ""
    # The labels by which your Prometheus selects PodMonitors, such as {release: kube-prometheus-stack}.
    labels: {}
  alerts:
    # A PrometheusRule with files/monitoring/alerts.yaml.
    enabled: false
    # Names of alerts to leave out.
    omit: []
    # The labels by which your Prometheus selects rules.
    labels: {}
  dashboard:
    # A ConfigMap with files/monitoring/dashboard.json, for Grafana's sidecar.
    enabled: false
    # The namespace that the sidecar watches. Empty means the release's namespace.
    namespace: ""
    # The labels by which the sidecar selects. Empty means {grafana_dashboard: "1"}.
    labels: {}
    # For example, the annotation that names a Grafana folder.
    annotations: {}

agent:
  # Runs an agent on each node. Turn it off to cordon and run caches only. Agents under systemd need its account and
  # policies: leave it on, and keep its pods off their nodes with nodeSelector.
  enabled: true

  # The config of every node that is in no pool: a map, or the text of a config file
  # (--set-file agent.config=config.yaml). If unset, the agent advertises no devices.
  # The agents apply a change without a restart. For example:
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

  # Host directories that the agent can see, mounted read-only below /host. To restrict that, list /dev, /sys, /proc
  # (for the node's usage) and every other directory that your config names. One that a node lacks is created there.
  # For libraries to show in LD_PRELOAD, list the directory of the container runtime's socket too: /run/containerd.
  # With devices and dra both off, it is not used.
  hostPaths: ["/"]
  # The kubelet's --root-dir, which holds plugins_registry, plugins and pod-resources.
  kubeletDir: /var/lib/kubelet
  # The host directory of the device plugins' sockets. Empty means device-plugins in kubeletDir. A kubelet uses
  # /var/lib/kubelet/device-plugins whatever its --root-dir, so name that where the two differ, as on k0s.
  devicePluginDir: ""
  # The host directory where the agent writes CDI files. The container runtime must read it.
  cdiDir: /var/run/cdi

  report:
    # Each agent writes its node's devices, links and usage to a NodeReport. Cordoning needs that where there is no
    # metrics server. If false, the agent has no API token, and so no DRA.
    enabled: true
    # Each report is one write to the API server. Usage older than 3m is stale, and no node is cordoned on it.
    interval: 1m
    # While nothing changes, the agent writes the whole NodeReport only this often, and otherwise a small heartbeat.
    # The default is 10m. With an interval below 1m, the default is to write the whole NodeReport each time.
    fullInterval: ""
  # On Kubernetes 1.30 and newer, admission policies restrict each agent's token to its own node.
  # See docs/concepts/security.md.
  admissionPolicy: true
  # The agents have no permissions on pods: the controller proxies their requests, for their own node's pods only. If the
  # nodes cannot reach the controller on port 9818, set this. Each agent can then read every pod in the cluster.
  directPodAccess: false

  # Serves /healthz, /readyz and /metrics on the node's own network, so it must be free on every node.
  port: 9817
  # One of debug, info, warn, error.
  logLevel: info
  # text, or json for one object a line.
  logFormat: text

  # The container's requests and limits.
  resources:
    requests:
      cpu: 10m
      memory: 24Mi

  # How many nodes of each pool (a count or a percentage) may be without an agent during an upgrade.
  maxUnavailable: 1
  # Keeps the kubelet from evicting it.
  priorityClassName: system-node-critical
  # Applies to every pool.
  nodeSelector:
    kubernetes.io/os: linux
  # Nodes with special hardware are often tainted, and they are the ones that need the agent.
  tolerations:
    - operator: Exists
  # Added to the agents' pods.
  podLabels: {}
  # Added to those pods too.
  podAnnotations: {}

controller:
  # The controller resolves ClaimProfiles, creates DeviceClasses, runs caches, cordons nodes and serves the webhook.
  # Delete the CordonPolicies before you disable it, or their nodes stay cordoned.
  # If false, it implies agent.directPodAccess.
  enabled: true

  # With cordon.enabled, setting either creates a CordonPolicy named from-environment for all workers, which starts
  # cordoning. Each is a whole percentage of allocatable, and 30 when only the other is set.
  cpuThreshold:
  # The same, for memory.
  memoryThreshold:
  # Lets the controller evict pods, for a policy with `drain: true`. With reclaim it may evict anyway, for the agents.
  allowEviction: true

  # One replica is the leader, and the others stand by.
  replicas: 2
  # About how long the cluster is without a leader when one dies.
  leaseDuration: 15s
  # One of debug, info, warn, error.
  logLevel: info
  # text, or json for one object a line.
  logFormat: text

  # The values from here on also apply to the cleanup hook's pod.
  # The controller's memory grows with the number of pods in the cluster, so there is no limit.
  resources:
    requests:
      cpu: 10m
      memory: 64Mi

  # Lets the controller start in a full cluster, whose nodes only it can uncordon.
  priorityClassName: system-cluster-critical
  # The nodes that it may run on.
  nodeSelector:
    kubernetes.io/os: linux
  # It prefers control-plane nodes, which are never cordoned. As a last resort it starts on a cordoned node.
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  # Added to the controller's pods.
  podLabels: {}
  # Added to those pods too.
  podAnnotations: {}
