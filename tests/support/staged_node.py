"""A Node without a kubelet, whose agent lends a staged machine."""

import contextlib
import json
import tempfile
from pathlib import Path

from support.control_plane import LEASES, OURS, Agent, timestamp
from support.reclaim_tools import CPU, QUICK, Lender
from support.staged_host import CPUS, MEMORY_KIB, StagedHost, put

KCNR = "/apis/node.katalyst.kubewharf.io/v1alpha1/customnoderesources"


def running_status(age=0):
    """Of a ready pod, as its kubelet would write it."""
    main = {"name": "main", "ready": True, "state": {"running": {"startedAt": timestamp(age)}}}
    ready = {"type": "Ready", "status": "True"}
    return {"phase": "Running", "podIP": "192.0.2.1", "containerStatuses": [main], "conditions": [ready]}


class StagedNode(Lender):
    def __init__(self, plane, name, cleanup, **layout):
        super().__init__(plane.api, name)
        self.plane, self.cleanup = plane, cleanup
        # In memory, because the counters are rewritten many times a second.
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        self.host = cleanup.enter_context(StagedHost(self.folder / "host", **layout))
        self.intervals = ["--report-interval", "1s"]
        self.register()

    def register(self):
        self.plane.create_node(self.name, {"cpu": str(CPUS), "memory": f"{MEMORY_KIB}Ki"})

    def configure(self, **reclaim):
        put(self.folder / "config.yaml", json.dumps({"reclaim": QUICK | reclaim}))

    def agent_flags(self):
        place = ["--host-root", self.host.root, "--config", self.folder / "config.yaml"]
        return ["--node-name", self.name, *self.intervals, *place]

    def start_agent(self, *flags, kubeconfig=None, **reclaim):
        self.configure(**reclaim)
        flags = ["--no-dra", *flags, *self.agent_flags()]
        agent = self.agent = Agent(kubeconfig or self.plane.kubeconfig, self.folder / "agent.log", flags)
        self.cleanup.callback(lambda: print(agent.log()))
        self.cleanup.callback(agent.kill)

    def run_pod(self, manifest, namespace="default", age=3600, **use):
        """Binds it and plays the kubelet. Returns its container's cgroup."""
        pods = f"/api/v1/namespaces/{namespace}/pods"
        manifest["spec"]["nodeName"] = self.name
        made = self.api.create(pods, manifest)
        container = self.host.add_pod(made)
        container.use(**use)
        self.api.patch(f"{pods}/{made['metadata']['name']}/status", {"status": running_status(age)})
        return container

    def in_kcnr(self):
        return self.api.find(f"{KCNR}/{self.name}").get("status", {}).get("resources", {}).get("allocatable", {})

    def wait_for_cores(self, cores):
        """Until the Node and the report both have that offer. Returns the report's sums."""
        self.wait_for_published(1000 * cores, CPU)
        return self.wait_for_sums(f"a report of {cores} cores", lambda sums: sums["offer"] == cores)

    def wait_for_reports(self, count):
        for _ in range(count):
            before = self.report().get("observedAt")
            self.wait_for("another report", lambda before=before: self.report().get("observedAt") != before)


@contextlib.contextmanager
def staged_nodes(plane):
    """Yields a function that makes one. Afterwards the cluster is empty again."""
    with contextlib.ExitStack() as cleanup:
        pods = [f"/api/v1/namespaces/{namespace}/pods" for namespace in ("default", "kube-system")]
        for path in (
            *pods,
            "/api/v1/nodes",
            f"{OURS}/nodereports",
            f"{OURS}/cordonpolicies",
            KCNR,
            LEASES.format("default"),
        ):
            cleanup.callback(plane.api.delete, path)
        cleanup.callback(plane.beating.clear)
        yield lambda name="lender", **layout: StagedNode(plane, name, cleanup, **layout)
