# Reports which idle workers it would cordon; `kubectl describe cordonpolicy idle-workers` says why.
# Set dryRun to false to let it act. Every other value here is the default.
apiVersion: nodesteward.dev/v1alpha1
kind: CordonPolicy
metadata:
  name: idle-workers
spec:
  dryRun: true
  nodeSelector: {} # a label selector; control-plane nodes are never cordoned

  # A node is idle when it has stayed below both percentages of its allocatable for idleFor.
  cpuThreshold: 30
  memoryThreshold: 30
  idleFor: 10m

  # One node every five minutes, while two stay open and at most half are cordoned.
  checkInterval: 5m
  maxPerInterval: 1
  minSchedulableNodes: 2
  maxCordoned: 50%

  drain: false # true evicts a cordoned node's pods, within their PodDisruptionBudgets
  allowCacheWorkers: false # true lets a node go that holds a cache worker
