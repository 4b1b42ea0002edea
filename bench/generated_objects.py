"""The objects of generated_cluster.py, with the fields that a cloud's nodes and a Deployment's pods usually have.

None has managedFields: the API server adds them, and kubectl leaves them out of a dump.
"""

import datetime
import hashlib
from dataclasses import dataclass
from typing import Any

Object = dict[str, Any]

GROUP = "nodesteward.dev/v1alpha1"
BORN = "2026-01-05T08:00:00Z"
ZONE = "topology.kubernetes.io/zone"
HOSTNAME = "kubernetes.io/hostname"
NODE_CPU = 32
DAEMON_SETS = 3
NAMESPACES = 200
SIZES = (("100m", "256Mi"), ("250m", "1Gi"), ("500m", "2Gi"), ("1", "4Gi"))


def now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def digest(seed: str) -> str:
    return hashlib.sha256(seed.encode()).hexdigest()


def uid(seed: str) -> str:
    text = digest(seed)
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:32]}"


def address(first: int, number: int) -> str:
    """Always 14 characters."""
    return f"{first}.{100 + number // 10000}.{100 + number // 100 % 100}.{100 + number % 100}"


def namespace_name(number: int) -> str:
    return f"team-{number % NAMESPACES:03}"


@dataclass(frozen=True)
class Node:
    index: int

    @property
    def name(self) -> str:
        return f"worker-{self.index:05}"

    @property
    def is_idle(self) -> bool:
        return self.index % 10 < 3

    @property
    def address(self) -> str:
        return address(10, self.index)

    @property
    def zone(self) -> str:
        return f"region-1{'abc'[self.index % 3]}"

    def words(self) -> list[str]:
        """All that differs between two nodes, or between the reports of two that are both idle or both busy."""
        return [uid(self.name), self.name, self.address, self.zone]


@dataclass(frozen=True)
class Shape:
    rule: str
    size: int


@dataclass(frozen=True)
class Pod:
    number: int
    shape: Shape
    workload: int
    node: Node

    @property
    def app(self) -> str:
        return f"service-{self.workload:05}"

    @property
    def revision(self) -> str:
        return digest(self.app)[:10]

    @property
    def name(self) -> str:
        return f"{self.app}-{self.revision}-{self.number:06}"

    @property
    def namespace(self) -> str:
        return namespace_name(self.workload)

    def words(self) -> list[str]:
        """All that differs between two pods of one shape."""
        own = [uid(self.name), self.name, address(11, self.number)]
        owner = [self.app, self.revision, uid(f"owner {self.app}"), self.namespace]
        return [*own, *owner, self.node.name, self.node.address]


def node_object(node: Node) -> Object:
    labels = {
        HOSTNAME: node.name,
        ZONE: node.zone,
        "topology.kubernetes.io/region": "region-1",
        "failure-domain.beta.kubernetes.io/zone": node.zone,
        "failure-domain.beta.kubernetes.io/region": "region-1",
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "general-32",
        "example.com/pool": "general",
        "example.com/capacity-type": "on-demand",
    }
    annotations = {
        "node.alpha.kubernetes.io/ttl": "0",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
    }
    capacity = {"cpu": str(NODE_CPU), "memory": "128Gi", "pods": "110", "ephemeral-storage": "200Gi"}
    capacity |= {"hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    times = {"lastHeartbeatTime": BORN, "lastTransitionTime": BORN}
    conditions = [
        {"type": f"{kind}Pressure", "status": "False", "reason": f"No{kind}Pressure", "message": "none", **times}
        for kind in ("Memory", "Disk", "PID")
    ]
    conditions.append({"type": "Ready", "status": "True", "reason": "KubeletReady", "message": "ready", **times})
    repositories = [f"registry.example.com/platform/image-{number}" for number in range(30)]
    images = [
        {"names": [f"{name}@sha256:{digest(name)}", f"{name}:1.2.3"], "sizeBytes": 10**8} for name in repositories
    ]
    information = {
        "architecture": "amd64",
        "bootID": uid("boot"),
        "containerRuntimeVersion": "containerd://1.7.28",
        "kernelVersion": "6.1.0-40-amd64",
        "kubeletVersion": "v1.34.3",
        "machineID": digest("machine")[:32],
        "operatingSystem": "linux",
        "osImage": "Debian GNU/Linux 12 (bookworm)",
        "systemUUID": uid("system"),
    }
    metadata = {"name": node.name, "uid": uid(node.name), "creationTimestamp": BORN}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {**metadata, "labels": labels, "annotations": annotations},
        "spec": {"providerID": f"example:///{node.zone}/{node.name}"},
        "status": {
            "addresses": [{"type": "InternalIP", "address": node.address}, {"type": "Hostname", "address": node.name}],
            "capacity": capacity,
            "allocatable": {**capacity, "memory": "124Gi"},
            "conditions": conditions,
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "images": images,
            "nodeInfo": information,
        },
    }


def report_object(node: Node) -> Object:
    cpu, memory = ("2600m", "14Gi") if node.is_idle else ("14400m", "58Gi")
    ready = {"type": "Ready", "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": BORN}
    link = {"name": "eth0", "up": True, "defaultRoute": True, "mtu": 1500, "addresses": [f"{node.address}/8"]}
    status = {
        "observedAt": now(),
        "fullReportInterval": "10m",
        "conditions": [ready],
        "host": {"cgroups": "v2", "kubeletDir": "/var/lib/kubelet"},
        "usage": {"cpu": cpu, "memory": memory, "window": "60s"},
        "interfaces": [link],
    }
    return {"apiVersion": GROUP, "kind": "NodeReport", "metadata": {"name": node.name}, "status": status}


def heartbeat_object(report: Object) -> Object:
    time, usage = report["status"]["observedAt"], report["status"]["usage"]
    status = {"observedAt": time, "reportObservedAt": time, "usage": {key: usage[key] for key in ("cpu", "memory")}}
    return report | {"kind": "NodeHeartbeat", "status": status}


def container(name: str, image: str, port: int, cpu: str, memory: str) -> Object:
    probe = {"httpGet": {"path": "/healthz", "port": port, "scheme": "HTTP"}, "periodSeconds": 10, "timeoutSeconds": 1}
    own_name = {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "args": [f"--listen=:{port}"],
        "env": [{"name": "LOG_LEVEL", "value": "info"}, {"name": "POD_NAME", "valueFrom": own_name}],
        "ports": [{"name": name, "containerPort": port, "protocol": "TCP"}],
        "readinessProbe": probe,
        "resources": {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory}},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "volumeMounts": [{"name": "config", "mountPath": "/etc/config", "readOnly": True}],
    }


def placement_rule(pod: Pod) -> Object:
    own_kind: Object = {"labelSelector": {"matchLabels": {"app.kubernetes.io/name": pod.app}}}

    def on_nodes(term: Object) -> Object:
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        return {"affinity": {"nodeAffinity": required}}

    match pod.shape.rule:
        case "daemon":
            this_node = {"key": "metadata.name", "operator": "In", "values": [pod.node.name]}
            return {**on_nodes({"matchFields": [this_node]}), "tolerations": [{"operator": "Exists"}]}
        case "node-affinity":
            return on_nodes(
                {"matchExpressions": [{"key": "example.com/pool", "operator": "In", "values": ["general"]}]}
            )
        case "anti-affinity":
            required = {"requiredDuringSchedulingIgnoredDuringExecution": [{**own_kind, "topologyKey": HOSTNAME}]}
            return {"affinity": {"podAntiAffinity": required}}
        case "spread":
            spread = {**own_kind, "topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            return {"topologySpreadConstraints": [spread]}
    return {}


def running_status(pod: Pod, containers: list[Object]) -> Object:
    steps = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    statuses = [
        {
            "name": each["name"],
            "image": each["image"],
            "imageID": f"registry.example.com/image@sha256:{digest(each['name'])}",
            "containerID": f"containerd://{digest('container ' + each['name'])}",
            "ready": True,
            "started": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": BORN}},
            "allocatedResources": each["resources"]["requests"],
            "resources": each["resources"],
        }
        for each in containers
    ]
    own = address(11, pod.number)
    return {
        "phase": "Running",
        "qosClass": "Burstable",
        "startTime": BORN,
        "hostIP": pod.node.address,
        "hostIPs": [{"ip": pod.node.address}],
        "podIP": own,
        "podIPs": [{"ip": own}],
        "conditions": [{"type": step, "status": "True", "lastTransitionTime": BORN} for step in steps],
        "containerStatuses": statuses,
    }


def pod_object(pod: Pod) -> Object:
    containers = [
        container("main", f"registry.example.com/{pod.namespace}/{pod.app}:2.4.1", 8080, *SIZES[pod.shape.size]),
        container("proxy", "registry.example.com/platform/proxy:1.31.0", 15000, "50m", "64Mi"),
    ]
    owner = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet" if pod.shape.rule == "daemon" else "ReplicaSet",
        "name": f"{pod.app}-{pod.revision}",
        "uid": uid(f"owner {pod.app}"),
        "controller": True,
        "blockOwnerDeletion": True,
    }
    labels = {"app.kubernetes.io/name": pod.app, "app.kubernetes.io/version": "2.4.1"}
    labels |= {"app.kubernetes.io/part-of": pod.namespace, "pod-template-hash": pod.revision}
    tolerations = [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("not-ready", "unreachable")
    ]
    metadata = {
        "name": pod.name,
        "generateName": f"{owner['name']}-",
        "namespace": pod.namespace,
        "uid": uid(pod.name),
        "creationTimestamp": BORN,
        "labels": labels,
        "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "8080"},
        "ownerReferences": [owner],
    }
    spec = {
        "containers": containers,
        "nodeName": pod.node.name,
        "dnsPolicy": "ClusterFirst",
        "priority": 0,
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "serviceAccountName": "default",
        "terminationGracePeriodSeconds": 30,
        "tolerations": tolerations,
        "volumes": [{"name": "config", "configMap": {"name": pod.app, "defaultMode": 420}}],
        **placement_rule(pod),
    }
    status = running_status(pod, containers)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def pending_pod(name: str, cpu: str) -> Object:
    """A pod that the scheduler has refused. The API server drops the status of one that is created."""
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": BORN}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace_name(0), "labels": {"app.kubernetes.io/name": name}},
        "spec": {"containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": cpu}}}]},
        "status": {"phase": "Pending", "conditions": [refused]},
    }


def cordon_policy(**settings: object) -> Object:
    """Lets every idle node go at once, so that a plan must find room for the pods of them all."""
    spec = {"idleFor": "0s", "maxPerInterval": 10000, **settings}
    return {"apiVersion": GROUP, "kind": "CordonPolicy", "metadata": {"name": "bench"}, "spec": spec}
