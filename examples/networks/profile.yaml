# A macvlan network on eth1 and 10.6.0.0/16, and a profile for the pods that use it.
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  name: macvlan-eth1
spec:
  config: |
    {"cniVersion": "0.3.1", "type": "macvlan", "master": "eth1",
     "ipam": {"type": "whereabouts", "range": "10.6.0.0/16", "range_start": "10.6.100.1"}}
---
apiVersion: nodesteward.dev/v1alpha1
kind: ClaimProfile
metadata:
  name: storage
spec:
  networks: [macvlan-eth1]
