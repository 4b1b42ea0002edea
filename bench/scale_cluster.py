"""Grows the cluster of generated_cluster.py on the real API server.

Creating 150,000 pods through the API would take too long on a small machine. So one object of each shape is created
there, with its defaults and managedFields, and the others are copies of what the API server stored, put into etcd.
"""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import etcd
import generated_cluster
from api_client import Api, Object, wait_until
from generated_cluster import Stencil
from generated_objects import (
    GROUP,
    NAMESPACES,
    Node,
    Pod,
    Shape,
    heartbeat_object,
    namespace_name,
    node_object,
    now,
    pod_object,
    report_object,
)
from processes import Process, cluster_process, cluster_state, running

NODES = "/api/v1/nodes"
REPORTS, HEARTBEATS = f"/apis/{GROUP}/nodereports", f"/apis/{GROUP}/nodeheartbeats"
REPORT_SECONDS = 60


def node_key(node: Node) -> str:
    return f"minions/{node.name}"


def report_key(node: Node) -> str:
    return f"nodesteward.dev/nodereports/{node.name}"


def heartbeat_key(node: Node) -> str:
    return f"nodesteward.dev/nodeheartbeats/{node.name}"


def pod_key(pod: Pod) -> str:
    return f"pods/{pod.namespace}/{pod.name}"


def make_stencil(api: Api, collection: str, item: Object, key: str, words: list[str]) -> Stencil:
    """The first of the words is the UID, which the API server chooses."""
    path = f"{collection}/{item['metadata']['name']}"
    if collection == HEARTBEATS:
        api.create(collection, item)
    else:
        api.create(collection, {field: value for field, value in item.items() if field != "status"})
        api.patch(f"{path}/status?fieldManager=kubelet", {"status": item["status"]})
    if item["kind"] == "Node":
        # A new node is tainted as not ready, and no controller manager runs to lift that.
        api.patch(path, {"spec": {"taints": None}})
    (stored,) = etcd.read_all(key)
    return Stencil(stored, [api.get(path)["metadata"]["uid"], *words[1:]])


def is_serving() -> bool:
    try:
        api = Api()
        api.read("/readyz")
        # Lists are refused until the server's own cache of that kind is full.
        for path in (NODES, "/api/v1/pods", REPORTS, HEARTBEATS):
            api.read(f"{path}?resourceVersion=0&labelSelector=absent")
    except (OSError, RuntimeError):
        return False
    return True


class ApiServer(contextlib.ExitStack):
    """Takes the place of the cluster's own, since that one can neither be restarted nor be given a memory limit."""

    process: Process

    def __init__(self) -> None:
        super().__init__()
        original = cluster_process("kube-apiserver")
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self._command = ["env", f"GOMEMLIMIT={machine * 2 // 5}", *original.command_line()]
        os.kill(original.pid, signal.SIGKILL)
        wait_until("the first API server to end", lambda: not Path(f"/proc/{original.pid}").exists(), 0.05)

    def start(self) -> None:
        log = self.enter_context((cluster_state() / "kube-apiserver.log").open("a"))
        self.process = self.enter_context(running(self._command, log))
        # Asked politely, it would wait a minute for the watches to end.
        self.callback(os.kill, self.process.pid, signal.SIGKILL)
        wait_until("the API server", is_serving, 1)

    def stop(self) -> None:
        self.close()


class Population:
    def __init__(self, api: Api) -> None:
        self.size = 0
        for name in map(namespace_name, range(NAMESPACES)):
            api.create("/api/v1/namespaces", {"metadata": {"name": name}})
            api.create(f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        idle, busy = Node(0), Node(9)
        self._node = make_stencil(api, NODES, node_object(idle), node_key(idle), idle.words())
        self._reports: dict[bool, Stencil] = {}
        self._heartbeats: dict[bool, Stencil] = {}
        for node in (idle, busy):
            report = report_object(node)
            words = [*node.words(), report["status"]["observedAt"]]
            self._reports[node.is_idle] = make_stencil(api, REPORTS, report, report_key(node), words)
            heartbeat = heartbeat_object(report)
            self._heartbeats[node.is_idle] = make_stencil(api, HEARTBEATS, heartbeat, heartbeat_key(node), words)
        self._pods: dict[Shape, Stencil] = {}
        for pod in generated_cluster.pods(0, 5 * generated_cluster.BLOCK):
            if pod.shape not in self._pods:
                collection = f"/api/v1/namespaces/{pod.namespace}/pods"
                self._pods[pod.shape] = make_stencil(api, collection, pod_object(pod), pod_key(pod), pod.words())
                api.delete(f"{collection}/{pod.name}")

    def _report(self, nodes: list[Node]) -> None:
        for key, stencils in ((report_key, self._reports), (heartbeat_key, self._heartbeats)):
            etcd.write((key(node), stencils[node.is_idle].fill([*node.words(), now()])) for node in nodes)

    def grow(self, size: int) -> None:
        """All nodes are written anew, which opens those that were cordoned."""
        etcd.write(
            (pod_key(pod), self._pods[pod.shape].fill(pod.words())) for pod in generated_cluster.pods(self.size, size)
        )
        etcd.write((node_key(node), self._node.fill(node.words())) for node in generated_cluster.nodes(0, size))
        self._report(generated_cluster.nodes(0, size))
        self.size = size

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Renews each NodeReport and NodeHeartbeat once a minute. An agent would write only one of them."""
        stopped = threading.Event()

        def renew() -> None:
            started, second = time.monotonic(), 0
            while not stopped.wait(started + second - time.monotonic()):
                self._report(generated_cluster.nodes(0, self.size)[second % REPORT_SECONDS :: REPORT_SECONDS])
                second += 1

        thread = threading.Thread(target=renew)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
