"""Reclaim with a real kubelet, runtime and scheduler. The figures are in tests/control_plane, on a staged machine."""

import json
import os

import pytest
from harness import BINARY
from reclaim_node import NO_LIMIT, RECORDS, LendingNode
from reclaim_tools import CPU, MEMORY, MI, QUICK, amount, batch_pod, cpu_set, pod

CPUS = os.sched_getaffinity(0)
SPINNERS = f"for _ in $(seq {2 * len(CPUS)}); do yes >/dev/null & done; wait"
# The floor of canonical offers all of a small node, however busy the machine is.
WHOLE_NODE = {"policy": "canonical", "floor": {"cpu": 999, "memory": "1Pi"}}


class Scene(LendingNode):
    def __init__(self, node, api):
        super().__init__(node.cluster, api)
        self.tools = node

    def configure(self, **reclaim):
        return self.tools.write(f"{self.tools.SCRATCH}/config.yaml", {"reclaim": QUICK | reclaim})

    def start_agent(self, *flags, **reclaim):
        config = self.configure(**reclaim)
        self.agent = self.tools.start_agent("--config", config, "--no-dra", "--report-interval", "1s", *flags)

    def start_lending(self, **reclaim):
        self.start_agent(**WHOLE_NODE, **reclaim)
        self.wait_for("an offer", self.published)


@pytest.fixture(scope="module")
def pinning_kubelet(cluster, api):
    with LendingNode(cluster, api).kubelet_with("cpuManagerPolicy: static", "systemReserved: {cpu: 10m}"):
        yield


@pytest.fixture
def scene(node, api, claim_crds, pinning_kubelet):
    made = Scene(node, api)
    yield made
    for agent in node.agents:
        agent.stop()
    made.remove_pods()
    made.forget_reclaim()


def is_limited(cgroup, millicores, memory):
    idle, quota, limit = cgroup.limits()
    # On a busy machine the squeeze lowers the quota further.
    return (idle, limit) == (1, memory) and quota is not None and quota <= millicores


def test_a_batch_pod_runs_within_its_limits_on_a_node_whose_cpu_is_all_requested(scene):
    rest = round(1000 * amount(scene.node()["status"]["allocatable"]["cpu"])) - 1000
    online = scene.start(
        pod("pinned", qos="dedicated_cores", limits={"cpu": "1", "memory": "64Mi"}),
        pod("web", requests={"cpu": f"{rest}m", "memory": "64Mi"}),
    )
    shared_pool = cpu_set(json.loads(scene.run("cat", "/var/lib/kubelet/cpu_manager_state"))["defaultCpuSet"])
    assert shared_pool < CPUS
    before = [(each.limits(), each.marks(), each.cpus()) for each in online]
    scene.create(pod("ordinary", requests={"cpu": "1m"}))
    scene.wait_until_refused("ordinary", "cpu")

    scene.start_lending()
    # With an ordinary request it is Burstable, and so the kubelet does not put it first for the OOM killer.
    (batch,) = scene.start(batch_pod("batch", 300, 100 * MI, requests={"memory": "256Mi"}))

    def is_confined():
        is_marked = (1000, os.SCHED_IDLE) in batch.marks()
        return is_limited(batch, 300, 356 * MI) and is_marked and batch.cpus() <= shared_pool

    scene.wait_for("the batch pod to be confined", is_confined)
    for knob, value in (("idle", 0), ("quota", NO_LIMIT), ("limit", NO_LIMIT)):
        batch.write(knob, value)
    batch.write("wanted cpus", ",".join(map(str, CPUS)), below="/*")
    scene.shell(f"for p in {' '.join(batch.of_containers('processes'))}; do echo 500 >/proc/$p/oom_score_adj; done")
    scene.wait_for("the values to be repaired", is_confined)

    assert [(each.limits(), each.marks(), each.cpus()) for each in online] == before
    scene.wait_for_sums("the request to be reported", lambda sums: sums["requested"] == 0.3)
    explained = json.loads(scene.cluster.script("run", BINARY, "explain", "node", scene.name, "-o", "json"))["reclaim"]
    assert (explained["cpu"]["requested"], explained["batch"]["pods"], explained.get("problems")) == ("300m", 1, None)


@pytest.mark.parametrize("source", ["shared", "host"])
def test_load_in_a_pod_or_outside_lowers_the_offer_and_squeezes_batch(scene, source):
    # A pod that has only the annotation is scheduled whatever the offer, and has a quota only when it is squeezed.
    batch, _ = scene.start(
        pod("batch", "yes >/dev/null", qos="reclaimed_cores"),
        pod("web", f"mkfifo /tmp/go; cat /tmp/go; {SPINNERS}", requests={"cpu": "1"}),
    )
    scene.start_agent(warmUp="0s")
    before = scene.wait_for_sums("a first offer", lambda sums: "published" in sums)
    if before["host"] + before.get("margin", 0) > 0.7 * len(CPUS):
        pytest.skip(f"other work on this machine leaves too little to lend: {before}")
    assert before["offer"] > 0

    if source == "shared":
        scene.tools.in_pod("web", "echo >/tmp/go")
    else:
        scene.shell(f"setsid sh -c 'echo $$ >{scene.tools.SCRATCH}/load; {SPINNERS}' >/dev/null 2>&1 &")
    try:
        scene.wait_for_published(0)
        scene.wait_for_sums(f"{source} to be the cause", lambda sums: sums[source] > before[source] + len(CPUS) / 5)
        scene.wait_for("the squeeze", lambda: is_limited(batch, 100, None) and len(batch.cpus()) < len(CPUS))
    finally:
        if source == "host":
            scene.shell(f"kill -TERM -$(cat {scene.tools.SCRATCH}/load)")
    assert scene.is_untouched("batch")


def test_a_kubelet_restart_under_a_shrunken_offer_kills_nothing(scene):
    scene.start_lending()
    (batch, _) = scene.start(batch_pod("batch", 500, 100 * MI), pod("web"))
    scene.configure(policy="canonical", reserve={"cpu": 999, "memory": "1Pi"}, floor={"cpu": 0, "memory": 0})
    scene.wait_for_sums("the offer to go", lambda sums: sums["offer"] == 0)
    scene.wait_for_published(500)
    scene.wait_for_published(100 * MI, MEMORY)
    scene.create(batch_pod("waiting", 1, MI))
    scene.wait_until_refused("waiting", CPU)

    scene.cluster.script("restart-kubelet", scene.name)
    # It admits the pods that it finds before any that come later.
    scene.start(pod("later"))
    assert scene.is_untouched("batch")
    assert scene.is_untouched("web")
    scene.wait_for("the limits", lambda: is_limited(batch, 500, 100 * MI))


def test_turning_reclaim_off_withdraws_the_resources_and_leaves_the_limits(scene):
    scene.start_lending()
    (batch,) = scene.start(batch_pod("batch", 500, 100 * MI))
    scene.configure(enabled=False)
    scene.wait_for("the resources to go", lambda: not scene.traces())
    scene.wait_for("the report to say so", lambda: scene.reclaim().get("mode") == "winding-down")
    batch.write("limit", NO_LIMIT)
    scene.wait_for("the limits to be kept up", lambda: is_limited(batch, 500, 100 * MI))

    assert scene.agent.stop() == 0
    assert batch.limits()[1:] == (500, 100 * MI)
    scene.cluster.script("restart-kubelet", scene.name)
    scene.start(pod("later"))
    assert scene.is_untouched("batch")

    scene.start_agent(enabled=False)
    assert scene.run("ls", RECORDS).split() == ["batch-pods.json"]
    scene.remove_pods()
    scene.wait_for("the agent to let go", lambda: not scene.run("ls", RECORDS) and not scene.reclaim())


def test_a_dry_run_only_reports(scene):
    (batch,) = scene.start(pod("batch", qos="reclaimed_cores"))
    before = batch.marks()
    scene.start_agent("--reclaim-dry-run", enabled=False, **WHOLE_NODE)
    sums = scene.wait_for_sums("an offer in the report")
    assert (scene.reclaim()["mode"], sums["offer"] > 0, "published" in sums) == ("dry-run", True, False)
    assert scene.traces() == set()
    assert (batch.limits(), batch.marks(), batch.cpus()) == ((0, None, None), before, CPUS)
    assert scene.shell(f"ls {RECORDS} 2>/dev/null || true") == ""
