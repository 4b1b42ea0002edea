# An agent config that reports what the node could lend to batch pods. Set dryRun to false to let it lend.
# Every other value here is the default. With the chart, set its `reclaim` values instead.
reclaim:
  enabled: true
  dryRun: true
  policy: measured # or Katalyst's canonical

  # Kept for the system_cores pods of these namespaces, used or not.
  systemNamespaces: [kube-system]
  systemPool: {cpu: 0, memory: 0}

  # Batch pods are squeezed when the node is more than 95% busy, and evicted when less than 5% of its memory is left.
  cpuCeiling: 95
  memoryHeadroom: 5

  # One that gets less than 30% of its CPU for five minutes is evicted, so that it can run elsewhere.
  starvedBelow: 30
  starvedFor: 5m
