# A cluster as `kubectl get -o yaml` saves it, cut down to the fields that matter.
# Try: nodesteward plan -f examples/cluster-dump.yaml
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: control, labels: {node-role.kubernetes.io/control-plane: ""}}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: metrics.k8s.io/v1beta1
    kind: NodeMetrics
    metadata: {name: control}
    timestamp: "2026-06-01T12:00:00Z"
    usage: {cpu: 400m, memory: 2Gi}
  - apiVersion: v1
    kind: Node
    metadata: {name: worker-1, labels: {}}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: metrics.k8s.io/v1beta1
    kind: NodeMetrics
    metadata: {name: worker-1}
    timestamp: "2026-06-01T12:00:00Z"
    usage: {cpu: 200m, memory: 2Gi}
  - apiVersion: v1
    kind: Node
    metadata: {name: worker-2, labels: {disk: ssd}}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: metrics.k8s.io/v1beta1
    kind: NodeMetrics
    metadata: {name: worker-2}
    timestamp: "2026-06-01T12:00:00Z"
    usage: {cpu: 80m, memory: 1Gi}
  - apiVersion: v1
    kind: Node
    metadata: {name: worker-3, labels: {}}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: metrics.k8s.io/v1beta1
    kind: NodeMetrics
    metadata: {name: worker-3}
    timestamp: "2026-06-01T12:00:00Z"
    usage: {cpu: 1800m, memory: 6Gi}
  - apiVersion: v1
    kind: Node
    metadata: {name: worker-4, labels: {}}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: metrics.k8s.io/v1beta1
    kind: NodeMetrics
    metadata: {name: worker-4}
    timestamp: "2026-06-01T12:00:00Z"
    usage: {cpu: 600m, memory: 3Gi}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db, namespace: shop}
    spec:
      nodeName: worker-2
      nodeSelector: {disk: ssd}
      containers: [{name: db, image: postgres, resources: {requests: {cpu: 100m}}}]
