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

  # Host directories that the agent can see, mounted read-only below /host. To show it less, list /dev, /sys
  # and every other directory that your config names. One that a node lacks is created there, empty.
  hostPaths: ["/"]
  # The host directory that holds the kubelet's device-plugins directory.
  kubeletDir: /var/lib/kubelet
  # The host directory where the agent writes CDI files. The container runtime must read it.
  cdiDir: /var/run/cdi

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
