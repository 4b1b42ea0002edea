# Reclaim, made quick enough to watch.
reclaim:
  enabled: true
  settings: {interval: 3s, warmUp: 3s}
agent:
  maxUnavailable: 2
