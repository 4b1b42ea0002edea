apiVersion: v1
items:
- metadata: {name: a}
  status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}
kind: NodeList
---
apiVersion: v1
items:
- metadata: {name: web, namespace: default}
  spec: {nodeName: a, containers: [{name: main, resources: {requests: {cpu: 100m}}}]}
kind: PodList
==== START logs for container main of pod default/web ====
{"kind": "Node",
---
last==== END logs for container main of pod default/web ====
---
apiVersion: v1
items: []
kind: ReplicationControllerList
