"""The Helm chart and our image on the real cluster. Both nodes have mock GPUs, and node2 carries the pool's label."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
import yaml
from chart_tools import Chart
from harness import BINARY, BUSYBOX, NODES, ROOT, Cluster, wait_for

NAMESPACE = "chart-test"
POOL_LABEL = "chart.test/pool"
# A fine label value, but no name for an object.
POOL = "CDI_nodes.v1"
DEFAULT_DOMAIN = "default.chart.test"
POOL_DOMAIN = "pool.chart.test"

Json = dict[str, Any]
StartPod = Callable[[str, str], str]


def config(domain: str, cdi: bool = False, npus: int = 10) -> Json:
    example = yaml.safe_load((ROOT / "examples/values-mock.yaml").read_text())
    gpu, npu = example["agent"]["config"]["devices"]
    return {"domain": domain, "devices": [{**gpu, "cdi": cdi}, {**npu, "count": npus}]}


def without_pools() -> Json:
    return {"config": config(DEFAULT_DOMAIN)}


def with_pool(default_npus: int = 10, pool_npus: int = 10) -> Json:
    return {
        "config": config(DEFAULT_DOMAIN, npus=default_npus),
        "poolLabel": POOL_LABEL,
        "pools": {POOL: {"config": config(POOL_DOMAIN, cdi=True, npus=pool_npus)}},
    }


class Release(Chart):
    def deploy(self, agent: Json) -> None:
        self.upgrade({"agent": agent})
        self.wait_until_settled()

    def wait_until_settled(self) -> None:
        self.kubectl("rollout", "status", "daemonset", "--timeout=120s")
        wait_for("one ready agent on each node", self.has_one_ready_agent_per_node)

    def agent_pods(self) -> list[Json]:
        return self.items("pods", "--selector", "app.kubernetes.io/component=agent")

    def has_one_ready_agent_per_node(self) -> bool:
        pods = self.agent_pods()
        ready = [
            pod["spec"]["nodeName"]
            for pod in pods
            if "deletionTimestamp" not in pod["metadata"]
            and any(status["ready"] for status in pod["status"].get("containerStatuses", []))
        ]
        return len(pods) == len(NODES) and sorted(ready) == list(NODES)

    def agent_containers(self) -> set[str]:
        return {pod["status"]["containerStatuses"][0]["containerID"] for pod in self.agent_pods()}

    def container_of(self, pod: str) -> str:
        return self.kubectl("get", "pod", pod, "--output", "jsonpath={.status.containerStatuses[0].containerID}")

    def wait_for_offer(self, node: str, resource: str, count: int) -> None:
        wait_for(f"{node} to offer {count} of {resource}", lambda: self.cluster.allocatable(node, resource) == count)

    def gpu_of(self, pod: str) -> str:
        """The pod's GPU, after checking that it can open that one and sees no other."""
        script = 'list_dev.sh && find /mock/dev -type c && find /mock/so -type f && : <"/mock/dev/$(list_dev.sh)"'
        gpu, *files = self.kubectl("exec", pod, "--", "sh", "-c", script).split()
        assert files == [f"/mock/dev/{gpu}", f"/mock/so/{gpu}.so"]
        return gpu


@pytest.fixture(scope="module")
def release(cluster: Cluster) -> Iterator[Release]:
    release = Release(cluster, NAMESPACE)

    with contextlib.ExitStack() as undo:
        for node in NODES:
            undo.callback(cluster.on, node, "sh", "-c", "grep -rlF chart.test/ /var/run/cdi | xargs -r rm")
            undo.callback(cluster.on, node, BINARY, "mockdev", "clean")
            cluster.on(node, BINARY, "mockdev")
        undo.callback(cluster.kubectl, "label", "node", "node2", f"{POOL_LABEL}-")
        cluster.kubectl("label", "--overwrite", "node", "node2", f"{POOL_LABEL}={POOL}")
        undo.enter_context(release.namespace_made())
        yield release


@pytest.fixture
def start_pod(release: Release) -> Iterator[StartPod]:
    """Runs a pod on a node with one unit of a resource, and returns its name."""
    names: list[str] = []

    def start(node: str, resource: str) -> str:
        name = f"workload-{len(names)}"
        names.append(name)
        container = {
            "name": "main",
            "image": BUSYBOX,
            "imagePullPolicy": "Never",
            "command": ["sleep", "infinity"],
            "resources": {"limits": {resource: 1}},
        }
        spec = {
            "nodeSelector": {"kubernetes.io/hostname": node},
            "terminationGracePeriodSeconds": 1,
            "containers": [container],
        }
        metadata = {"name": name, "namespace": NAMESPACE}
        release.cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        release.kubectl("wait", "--for=condition=Ready", f"pod/{name}", "--timeout=90s")
        return name

    yield start
    if names:
        release.kubectl("delete", "pod", "--ignore-not-found", *names)


@contextlib.contextmanager
def agent_replaced_without_overlap(cluster: Cluster, node: str, scratch: Path) -> Iterator[None]:
    """Samples the node's processes throughout the block: one agent must give way to another, never run beside it."""
    log = scratch / f"{node}-agents.log"

    def samples() -> list[list[str]]:
        return [line.split() for line in log.read_text().splitlines()]

    sampler = "while sleep 0.05; do echo $(pgrep -f '^/nodesteward agent'); done"
    with log.open("w") as output, cluster.popen_on(node, "sh", "-c", sampler, stdout=output) as process:
        try:
            (old,) = wait_for(f"a first look at {node}'s processes", samples)[0]
            yield
            wait_for(f"a new agent on {node}", lambda: samples()[-1] not in ([], [old]))
        finally:
            process.terminate()
    assert [sample for sample in samples() if len(sample) > 1] == []


def test_with_default_values_the_agents_are_ready_and_offer_nothing(release: Release) -> None:
    def sockets(node: str) -> set[str]:
        return set(release.cluster.on(node, "find", "/var/lib/kubelet/device-plugins", "-type", "s").split())

    before = {node: sockets(node) for node in NODES}
    release.deploy({})
    for node in NODES:
        assert sockets(node) <= before[node]
        assert "nodesteward_" in release.cluster.on(node, "curl", "--silent", "--fail", "127.0.0.1:9817/metrics")


def test_the_first_pool_takes_its_node_from_the_running_default_agent(release: Release, tmp_path: Path) -> None:
    release.deploy(without_pools())
    release.wait_for_offer("node2", f"{DEFAULT_DOMAIN}/gpu", 3)

    with agent_replaced_without_overlap(release.cluster, "node2", tmp_path):
        release.deploy(with_pool())

    release.wait_for_offer("node2", f"{POOL_DOMAIN}/gpu", 3)
    release.wait_for_offer("node2", f"{DEFAULT_DOMAIN}/gpu", 0)
    release.wait_for_offer("node1", f"{DEFAULT_DOMAIN}/gpu", 3)
    assert release.cluster.allocatable("node1", f"{POOL_DOMAIN}/gpu") == 0


@pytest.mark.parametrize(("node", "domain", "cdi"), [("node1", DEFAULT_DOMAIN, False), ("node2", POOL_DOMAIN, True)])
def test_a_pod_gets_one_device(release: Release, start_pod: StartPod, node: str, domain: str, cdi: bool) -> None:
    release.deploy(with_pool())
    assert release.gpu_of(start_pod(node, f"{domain}/gpu")) in {"gpu_0", "gpu_1", "gpu_2"}
    assert bool(release.cluster.on(node, "grep", "-rl", f"{domain}/gpu", "/var/run/cdi", check=False)) == cdi


def test_a_config_change_takes_effect_without_a_restart(release: Release) -> None:
    release.deploy(with_pool())
    release.wait_for_offer("node1", f"{DEFAULT_DOMAIN}/npu", 10)
    release.wait_for_offer("node2", f"{POOL_DOMAIN}/npu", 10)
    containers = release.agent_containers()

    release.deploy(with_pool(default_npus=12, pool_npus=4))

    release.wait_for_offer("node1", f"{DEFAULT_DOMAIN}/npu", 12)
    release.wait_for_offer("node2", f"{POOL_DOMAIN}/npu", 4)
    assert release.agent_containers() == containers


def test_a_rolling_restart_disturbs_no_pod(release: Release, start_pod: StartPod, tmp_path: Path) -> None:
    release.deploy(with_pool())
    resources = {"node1": f"{DEFAULT_DOMAIN}/gpu", "node2": f"{POOL_DOMAIN}/gpu"}
    pods = {node: start_pod(node, resource) for node, resource in resources.items()}
    before = {node: (release.container_of(pod), release.gpu_of(pod)) for node, pod in pods.items()}

    with (
        agent_replaced_without_overlap(release.cluster, "node1", tmp_path),
        agent_replaced_without_overlap(release.cluster, "node2", tmp_path),
    ):
        release.kubectl("rollout", "restart", "daemonset")
        release.wait_until_settled()

    for node, pod in pods.items():
        release.wait_for_offer(node, resources[node], 3)
        newcomer = start_pod(node, resources[node])
        assert (release.container_of(pod), release.gpu_of(pod)) == before[node]
        assert release.gpu_of(newcomer) != release.gpu_of(pod)


def test_the_narrowest_advised_host_paths_still_give_devices_and_usage(release: Release) -> None:
    domain = "narrow.chart.test"
    host_paths = ["/dev", "/sys", "/proc", "/mock"]
    release.deploy({"config": config(domain), "hostPaths": host_paths, "report": {"interval": "1s"}})
    release.wait_for_offer("node1", f"{domain}/gpu", 3)

    # An earlier agent wrote the one that is there.
    release.kubectl("delete", "nodereport", "node1")
    wait_for(
        "a new report with usage", lambda: release.cluster.get("nodereport", "node1").get("status", {}).get("usage")
    )


def test_the_crds_upgrade_with_the_chart_and_outlive_it(release: Release, tmp_path: Path) -> None:
    def policy() -> Json:
        return release.cluster.get("cordonpolicy", "idle-workers")

    def columns() -> list[str]:
        (version,) = release.cluster.get("crd", "cordonpolicies.nodesteward.dev")["spec"]["versions"]
        return [column["name"] for column in version["additionalPrinterColumns"]]

    newer = shutil.copytree(ROOT / "deploy/chart", tmp_path / "chart")
    crd = newer / "files/crds/cordonpolicies.yaml"
    crd.write_text(crd.read_text().replace("name: Wanted,", "name: Needed,"))
    release.deploy({})
    release.kubectl("apply", "--filename", "examples/cordon-policy.yaml")
    uid = policy()["metadata"]["uid"]

    release.cluster.helm("upgrade", "nodesteward", newer, "--namespace", NAMESPACE)
    assert "Needed" in columns()

    release.cluster.helm("uninstall", "nodesteward", "--namespace", NAMESPACE)
    release.deploy({})
    assert "Wanted" in columns()
    assert policy()["metadata"]["uid"] == uid
