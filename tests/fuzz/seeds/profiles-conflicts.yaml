{apiVersion: v1, kind: Node, metadata: {name: a}}
---
apiVersion: nodesteward.dev/v1alpha1
kind: NodeReport
metadata: {name: a}
status:
  interfaces:
    - {name: eth0, up: true, memberOf: bond0}
    - {name: bond0, up: true, kind: bond}
    - {name: bond0.7, up: true, kind: vlan, parent: bond0, vlan: 7, defaultRoute: true}
    - {name: eth1, up: true, otherDefaultRoute: true}
    - {name: shim, up: true, kind: macvlan, parent: eth1}
---
{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: a}, spec: {config: '{"type":"host-device","device":"eth0"}'}}
---
{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: b}, spec: {config: '{"type":"macvlan","master":"bond0","mode":"passthru"}'}}
---
{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: c}, spec: {config: '{"type":"ipvlan","master":"bond0","mode":"l3"}'}}
---
{apiVersion: nodesteward.dev/v1alpha1, kind: ClaimProfile, metadata: {name: p}, spec: {networks: [a, b, c]}}
