"""The part of bench/reopen.py that runs beside the API server. Prints its samples as JSON.

Busy nodes carry the background pods, and the controller cordons the empty ones. Each timed pod asks for a whole
node, so it must wait until one is reopened. Pods and nodes arrive on separate watches, so a sample can be a few
milliseconds off either way, and even below zero.
"""

import datetime
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from reopen_api import Api, Object, Watch

GROUP = "nodesteward.dev/v1alpha1"
NODE_CPU = 64
HEARTBEAT_SECONDS = 10


def now(layout: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.datetime.now(datetime.UTC).strftime(layout)


def add_node(api: Api, name: str, pod_limit: int) -> None:
    resources = {"cpu": str(NODE_CPU), "memory": "100Gi", "pods": str(pod_limit)}
    ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now(), "lastTransitionTime": now()}
    status = {"capacity": resources, "allocatable": resources, "conditions": [ready]}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
    api.create("/api/v1/nodes", {"metadata": metadata, "status": status})


def keep_ready(api: Api, names: list[str]) -> None:
    """Renews the nodes' Leases one by one, as their kubelets would."""
    while True:
        for name in names:
            spec = {"holderIdentity": name, "renewTime": now("%Y-%m-%dT%H:%M:%S.%fZ")}
            lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}, "spec": spec}
            due = time.monotonic() + HEARTBEAT_SECONDS / len(names)
            api.apply(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{name}", lease)
            time.sleep(max(0, due - time.monotonic()))


def report_usage(api: Api, name: str, percent: int) -> None:
    report = {"apiVersion": GROUP, "kind": "NodeReport", "metadata": {"name": name}}
    usage = {"cpu": f"{NODE_CPU * 10 * percent}m", "memory": f"{percent}Gi", "window": "60s"}
    api.create(f"/apis/{GROUP}/nodereports", report)
    api.apply(f"/apis/{GROUP}/nodereports/{name}/status", {**report, "status": {"observedAt": now(), "usage": usage}})


def add_namespace(api: Api, name: str) -> None:
    api.create("/api/v1/namespaces", {"metadata": {"name": name}})
    Watch(api, f"/api/v1/namespaces/{name}/serviceaccounts").first("default", bool)


def add_pod(api: Api, namespace: str, name: str, cpu: str, node: str = "") -> None:
    container = {"name": "main", "image": "none", "resources": {"requests": {"cpu": cpu, "memory": "64Mi"}}}
    pod = {
        "metadata": {"name": name, "labels": {"app": namespace}},
        "spec": {"containers": [container], "nodeName": node},
    }
    api.create(f"/api/v1/namespaces/{namespace}/pods", pod)


def populate(api: Api, busy: list[str], empty: list[str], pods: int) -> None:
    for namespace in ("background", "timed"):
        add_namespace(api, namespace)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: add_node(api, name, 110 + pods // len(busy)), busy + empty))
        threading.Thread(target=keep_ready, args=(api, busy + empty), daemon=True).start()
        list(pool.map(lambda i: add_pod(api, "background", f"pod{i}", "100m", busy[i % len(busy)]), range(pods)))
        list(pool.map(lambda name: report_usage(api, name, 2 if name in empty else 50), busy + empty))

    # checkInterval keeps its default of minutes, so no timer can be what reopens a node.
    spec: Object = {"idleFor": "0s", "cooldown": "1h", "minSchedulableNodes": 1}
    spec |= {"maxCordoned": len(empty), "maxPerInterval": len(empty)}
    policy = {"apiVersion": GROUP, "kind": "CordonPolicy", "metadata": {"name": "bench"}, "spec": spec}
    api.create(f"/apis/{GROUP}/cordonpolicies", policy)


def is_fully_cordoned(node: Object) -> bool:
    return any(taint["key"] == "node.kubernetes.io/unschedulable" for taint in node["spec"].get("taints", []))


def is_open(node: Object) -> bool:
    return not node["spec"].get("unschedulable")


def is_marked(pod: Object) -> bool:
    return any(condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", []))


def is_bound(pod: Object) -> bool:
    return "nodeName" in pod["spec"]


def time_pods(api: Api, empty: list[str]) -> dict[str, list[float]]:
    nodes, pods = Watch(api, "/api/v1/nodes"), Watch(api, "/api/v1/namespaces/timed/pods")
    cordoned_at = {name: nodes.first(name, is_fully_cordoned)[0] for name in empty}
    samples: dict[str, list[float]] = {"marked_ms": [], "reopened_ms": [], "bound_ms": []}
    for index in range(len(empty)):
        name = f"pod{index}"
        created = time.monotonic()
        add_pod(api, "timed", name, str(NODE_CPU))
        marked, _ = pods.first(name, is_marked)
        bound, pod = pods.first(name, is_bound)
        node = pod["spec"]["nodeName"]
        reopened, _ = nodes.first(node, is_open, after=cordoned_at[node])
        if reopened < created:
            raise RuntimeError(f"{node} was reopened before {name} asked for it")
        samples["marked_ms"].append((marked - created) * 1000)
        samples["reopened_ms"].append((reopened - marked) * 1000)
        samples["bound_ms"].append((bound - marked) * 1000)
    return samples


def main() -> None:
    binary = sys.argv[1]
    nodes, pods, samples = (int(word) for word in sys.argv[2:])
    busy = [f"busy{index}" for index in range(nodes - samples)]
    empty = [f"empty{index}" for index in range(samples)]
    api = Api()
    populate(api, busy, empty, pods)

    flags = ["--kubeconfig", os.environ["KUBECONFIG"], "--listen", "127.0.0.1:0", "--log-level", "warn"]
    with subprocess.Popen([binary, "controller", *flags], stdout=sys.stderr) as controller:
        try:
            print(json.dumps(time_pods(api, empty)))
        finally:
            controller.terminate()


if __name__ == "__main__":
    main()
