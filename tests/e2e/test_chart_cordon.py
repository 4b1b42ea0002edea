"""Cordoning on the real cluster, run from the chart under its own ServiceAccounts, with usage from NodeReports."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import pytest
from chart_tools import IDLE, OURS, Chart

from support.harness import BINARY, BUSYBOX, IDLE_KEY, NODES, Cluster, is_closed, wait_for

NAMESPACE = "chart-cordon-test"
CONTROLLERS = "app.kubernetes.io/component=controller"
WORKLOAD = "cordon.chart.test/workload"
CORDONED_BY = "nodesteward.dev/cordoned-by"
AGENT_VALUES = {
    "config": {"domain": "cordon.chart.test", "devices": [{"name": "npu", "count": 4}]},
    "report": {"interval": "3s", "fullInterval": "10m"},
}
# Each node reports the load of the whole machine, so anything short of saturation has to count as idle.
EAGER = {
    "cpuThreshold": 100,
    "memoryThreshold": 100,
    "checkInterval": "1s",
    "idleFor": "0s",
    "cooldown": "0s",
    "minSchedulableNodes": 0,
    "maxCordoned": 1,
}

Json = dict[str, Any]


def pod_spec(requests: Json | None = None, **fields: Any) -> Json:
    container = {
        "name": "main",
        "image": BUSYBOX,
        "imagePullPolicy": "Never",
        "command": IDLE,
        "resources": {"requests": requests or {}},
    }
    return {"terminationGracePeriodSeconds": 1, "containers": [container], **fields}


def is_ready(pod: Json) -> bool:
    ready = any(status["ready"] for status in pod["status"].get("containerStatuses", []))
    return ready and "deletionTimestamp" not in pod["metadata"]


def our_marks(node: Json) -> dict[str, str]:
    annotations = node["metadata"].get("annotations", {})
    return {key: value for key, value in annotations.items() if key.startswith("nodesteward.dev/")}


class Release(Chart):
    """The installed chart, and the cluster as its user sees it."""

    def deploy(self, **controller: Any) -> None:
        values = {"agent": AGENT_VALUES, "controller": {"leaseDuration": "6s", **controller}}
        self.upgrade(values)
        self.kubectl("rollout", "status", "daemonset,deployment", "--selector", OURS, "--timeout=90s")
        self.wait_for_ready_pods(CONTROLLERS, 2)

    def wait_for_ready_pods(self, selector: str, count: int) -> list[Json]:
        def exactly_those() -> list[Json] | None:
            pods = self.items("pods", "--selector", selector)
            return pods if len(pods) == count and all(map(is_ready, pods)) else None

        return wait_for(f"{count} ready pods with {selector}", exactly_those)

    def cordoned(self) -> dict[str, str | None]:
        """Maps each cordoned node to the policy that holds it."""
        nodes = [node for node in self.items("nodes") if is_closed(node)]
        return {node["metadata"]["name"]: our_marks(node).get(CORDONED_BY) for node in nodes}

    def events(self, node: str, reason: str) -> list[str]:
        selector = f"involvedObject.kind=Node,involvedObject.name={node},reason={reason}"
        return [event["message"] for event in self.items("events", "-n", "default", "--field-selector", selector)]

    def start_pod(self, name: str, spec: Json) -> None:
        metadata = {"name": name, "namespace": NAMESPACE, "labels": {WORKLOAD: name}}
        self.cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    def node_running(self, name: str) -> str:
        (pod,) = self.wait_for_ready_pods(f"{WORKLOAD}={name}", 1)
        return str(pod["spec"]["nodeName"])

    def leader(self) -> Json:
        def leading() -> Json | None:
            for pod in self.items("pods", "--selector", CONTROLLERS):
                url = f"{pod['status']['podIP']}:8080/metrics"
                metrics = self.cluster.on(pod["spec"]["nodeName"], "curl", "--silent", url, check=False)
                if "nodesteward_leader 1" in metrics.splitlines():
                    return pod
            return None

        return wait_for("a leader", leading)

    def kill_leader(self) -> None:
        pod = self.leader()
        container = pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
        self.cluster.on(pod["spec"]["nodeName"], "ctr", "-n", "k8s.io", "tasks", "kill", "-s", "SIGKILL", container)

    def restore_nodes(self) -> None:
        self.kubectl("uncordon", *NODES)
        for node in filter(is_closed, self.items("nodes")):
            self.kubectl("taint", "node", node["metadata"]["name"], f"{IDLE_KEY}-")
        self.kubectl("label", "nodes", "--all", f"{IDLE_KEY}-")
        if marks := {key for node in self.items("nodes") for key in our_marks(node)}:
            self.kubectl("annotate", "nodes", "--all", *(f"{key}-" for key in marks))


class Policy:
    """A CordonPolicy with a name of its own, so that no earlier test's Events or cooldown can be taken for its."""

    numbers = itertools.count(1)

    def __init__(self, release: Release):
        self.release = release
        self.name = f"chart-test-{next(self.numbers):02}"

    def apply(self, **spec: Any) -> Json:
        """Returns the status, once the controller has decided on this very spec."""
        kind = {"apiVersion": "nodesteward.dev/v1alpha1", "kind": "CordonPolicy"}
        self.release.cluster.apply({**kind, "metadata": {"name": self.name}, "spec": {**EAGER, **spec}})
        return self.wait_for_status()

    def wait_for_status(self, **expected: Any) -> Json:
        def current() -> Json | None:
            policy = self.release.cluster.get("cordonpolicy", self.name)
            wanted = {"observedGeneration": policy["metadata"]["generation"], **expected}
            return policy["status"] if wanted.items() <= policy.get("status", {}).items() else None

        return wait_for(f"a current status of {self.name} with {expected}", current)

    def take(self, node: str, **spec: Any) -> None:
        """Selects the node, and waits until it is cordoned."""
        # Not both: the machine's load would count twice on the one left open, which would then seem to run hot.
        self.apply(nodeSelector={"matchLabels": {"kubernetes.io/hostname": node}}, **spec)
        assert wait_for("a node to be cordoned", self.release.cordoned) == {node: self.name}

    def delete(self) -> None:
        self.release.kubectl("delete", "cordonpolicy", self.name)


def decision(status: Json, node: str) -> Json:
    (entry,) = [entry for entry in status["nodes"] if entry["name"] == node]
    return entry


@pytest.fixture(scope="module")
def installed(cluster: Cluster) -> Iterator[Release]:
    release = Release(cluster, NAMESPACE)

    with contextlib.ExitStack() as undo:
        undo.callback(release.restore_nodes)
        undo.enter_context(release.namespace_made())
        release.deploy()
        yield release


@pytest.fixture
def release(installed: Release) -> Iterator[Release]:
    """Whatever a test makes the daemons do, they must have had the rights for it."""
    yield installed
    try:
        # pytest shows these when the test has failed.
        installed.print_logs(CONTROLLERS)
        print(installed.kubectl("get", "events", "-n", "default", "--field-selector", "involvedObject.kind=Node"))
        installed.kubectl("delete", "cordonpolicies", "--all")
        installed.kubectl("delete", "deployments,pods", "--selector", WORKLOAD)
        wait_for("the policies' nodes to be reopened", lambda: not any(installed.cordoned().values()))
    finally:
        installed.restore_nodes()
    assert installed.refusals() == []


@pytest.fixture
def policy(release: Release) -> Policy:
    return Policy(release)


def test_each_agent_confirms_its_report_with_a_heartbeat(release: Release) -> None:
    def confirming() -> set[str]:
        statuses = {each["metadata"]["name"]: each["status"] for each in release.items("nodeheartbeats")}
        return {name for name, status in statuses.items() if status["observedAt"] > status["reportObservedAt"]}

    seen: set[str] = set()
    wait_for("a heartbeat of each node", lambda: seen.update(confirming()) or seen == set(NODES), 120)


def test_each_node_owns_a_report_of_its_devices_and_usage(release: Release) -> None:
    def with_usage(name: str) -> Json | None:
        report = release.cluster.get("nodereport", name)
        return report if "usage" in report.get("status", {}) else None

    for name in NODES:
        report = wait_for(f"{name} to report its usage", lambda name=name: with_usage(name))
        node, status = release.cluster.get("node", name), report["status"]
        (owner,) = report["metadata"]["ownerReferences"]
        assert (owner["kind"], owner["name"], owner["uid"]) == ("Node", name, node["metadata"]["uid"])
        offers = [(offer["resource"], offer["total"], offer["healthy"]) for offer in status["devices"]]
        assert offers == [("cordon.chart.test/npu", 4, 4)]
        assert {condition["type"]: condition["status"] for condition in status["conditions"]}["Ready"] == "True"
        used, capacity = (int(of["memory"].removesuffix("Ki")) for of in (status["usage"], node["status"]["capacity"]))
        assert 0 < used < capacity
        assert 0 < int(status["usage"]["cpu"].removesuffix("m")) <= 1000 * int(node["status"]["capacity"]["cpu"])


def test_installing_makes_no_policy_and_marks_no_node(release: Release) -> None:
    release.leader()
    assert release.items("cordonpolicies") == []
    assert release.cordoned() == {}
    assert [our_marks(node) for node in release.items("nodes")] == [{}, {}]


def test_an_idle_node_is_cordoned_until_the_policy_goes(release: Release, policy: Policy) -> None:
    held = "node2"
    policy.take(held)

    status = policy.wait_for_status(selected=1, open=0, cordoned=1)
    assert "NodeReport" in status["usageSource"]
    assert decision(status, held)["message"]
    wait_for("an Event that says so", lambda: release.events(held, "Cordoned"))

    policy.delete()
    wait_for("the node to be reopened", lambda: not release.cordoned())
    assert CORDONED_BY not in our_marks(release.cluster.get("node", held))


def test_a_pod_that_no_longer_fits_reopens_the_node_and_runs(release: Release, policy: Policy) -> None:
    other, held = NODES
    policy.take(held)
    memory = int(release.cluster.get("node", other)["status"]["allocatable"]["memory"].removesuffix("Ki"))
    most_of_a_node = pod_spec({"memory": f"{memory * 6 // 10}Ki"})

    release.start_pod("fits", most_of_a_node)
    assert release.node_running("fits") == other
    assert release.cordoned() == {held: policy.name}

    release.start_pod("overflow", most_of_a_node)
    assert release.node_running("overflow") == held
    assert release.cordoned() == {}
    wait_for("an Event that names the pod", lambda: "overflow" in str(release.events(held, "Reopened")))


def test_a_persons_cordon_is_untouched(release: Release, policy: Policy) -> None:
    release.kubectl("cordon", "node2")
    release.start_pod("waiting", pod_spec(nodeSelector={"kubernetes.io/hostname": "node2"}))
    release.kubectl("wait", "pod/waiting", "--for=jsonpath={.status.conditions[0].reason}=Unschedulable")

    # The pod, the broken floor and the policy's removal would each reopen a node of ours.
    assert decision(policy.apply(minSchedulableNodes=2), "node2")["action"] == "keep"
    policy.delete()
    Policy(release).apply(minSchedulableNodes=2)

    assert release.cordoned() == {"node2": None}
    assert our_marks(release.cluster.get("node", "node2")) == {}


def test_killing_the_leader_loses_nothing(release: Release, policy: Policy) -> None:
    def restarted_pod() -> str:
        """The one pod that has restarted, which it did once, and for the kill alone."""
        pods = release.wait_for_ready_pods(CONTROLLERS, 2)
        containers = {pod["metadata"]["name"]: pod["status"]["containerStatuses"][0] for pod in pods}
        (name,) = [name for name, container in containers.items() if container["restartCount"]]
        assert (containers[name]["restartCount"], containers[name]["lastState"]["terminated"]["exitCode"]) == (1, 137)
        return name

    held = "node2"
    policy.take(held)
    marks = our_marks(release.cluster.get("node", held))

    release.kill_leader()
    # Only a successor can answer a change made after the kill.
    policy.take(held, leaveAloneFor="2h")
    policy.wait_for_status(cordoned=1)
    assert our_marks(release.cluster.get("node", held)) == marks
    # It may lead again, and the kubelet holds a container back for long after its second death.
    killed = restarted_pod()
    assert release.refusals() == []
    release.kubectl("delete", "pod", killed)
    release.wait_for_ready_pods(CONTROLLERS, 2)

    release.kill_leader()
    release.start_pod("leaderless", pod_spec(nodeSelector={"kubernetes.io/hostname": held}))
    assert release.node_running("leaderless") == held
    restarted_pod()


def test_a_drain_moves_the_pods_off_the_leaders_own_node(release: Release, policy: Policy) -> None:
    labels = {WORKLOAD: "movable"}
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}}
    preference = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(affinity={"podAntiAffinity": preference})}
    release.cluster.apply(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "movable", "namespace": NAMESPACE, "labels": labels},
            "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template},
        }
    )

    def placement() -> list[str]:
        return sorted(pod["spec"]["nodeName"] for pod in release.wait_for_ready_pods(f"{WORKLOAD}=movable", 2))

    assert placement() == list(NODES)
    # The hardest node to drain: the leader evicts itself along with the rest.
    held = release.leader()["spec"]["nodeName"]
    (other,) = set(NODES) - {held}
    policy.take(held, drain=True)

    wait_for("both pods to run on the open node", lambda: placement() == [other, other])
    wait_for("an Event that names the pod", lambda: "movable" in str(release.events(held, "Evicted")))
    assert release.cordoned() == {held: policy.name}


def test_an_operators_drain_sticks_on_a_held_node_and_explain_says_why(release: Release, policy: Policy) -> None:
    held = "node2"
    policy.take(held)
    # A replica of the controller may be there, and this test is about an empty node.
    release.kubectl("delete", "pods", "--selector", CONTROLLERS, "--field-selector", f"spec.nodeName={held}")
    assert held not in {pod["spec"]["nodeName"] for pod in release.wait_for_ready_pods(CONTROLLERS, 2)}
    release.kubectl("drain", held, "--ignore-daemonsets")
    release.start_pod("waiting", pod_spec(nodeSelector={"kubernetes.io/hostname": held}))
    release.kubectl("wait", "pod/waiting", "--for=jsonpath={.status.conditions[0].reason}=Unschedulable")

    selector = {"matchLabels": {"kubernetes.io/hostname": held}}
    assert decision(policy.apply(nodeSelector=selector, leaveAloneFor="2h"), held)["reason"] == "ForeignCordon"
    assert release.cordoned() == {held: None}
    said = release.cluster.script("run", BINARY, "explain", "pod", "waiting", "-n", NAMESPACE, check=False)
    assert "node is cordoned by someone else, so no CordonPolicy will uncordon it" in " ".join(said.split())

    release.kubectl("uncordon", held)
    assert release.node_running("waiting") == held


def test_the_controllers_go_to_a_held_node_only_as_a_last_resort(release: Release, policy: Policy) -> None:
    def nodes_of_new_controllers() -> set[str]:
        release.kubectl("delete", "pods", "--selector", CONTROLLERS)
        return {pod["spec"]["nodeName"] for pod in release.wait_for_ready_pods(CONTROLLERS, 2)}

    other, held = NODES
    policy.take(held)
    memory = int(release.cluster.get("node", other)["status"]["allocatable"]["memory"].removesuffix("Ki"))
    release.start_pod("large", pod_spec({"memory": f"{memory * 9 // 10}Ki"}))
    assert release.node_running("large") == other
    assert nodes_of_new_controllers() == {other}

    release.kubectl("taint", "node", other, "cordon.chart.test/broken:NoSchedule")
    try:
        assert nodes_of_new_controllers() == {held}
    finally:
        release.kubectl("taint", "node", other, "cordon.chart.test/broken-")


def test_the_controllers_return_to_a_wholly_cordoned_cluster_one_on_each_node(release: Release) -> None:
    release.kubectl("cordon", *NODES)
    release.kubectl("delete", "pods", "--selector", CONTROLLERS)
    assert sorted(pod["spec"]["nodeName"] for pod in release.wait_for_ready_pods(CONTROLLERS, 2)) == list(NODES)
    release.leader()


def test_a_threshold_in_the_values_stands_for_a_default_policy(release: Release) -> None:
    release.deploy(cpuThreshold=20)
    (policy,) = wait_for("a policy at work", lambda: [p for p in release.items("cordonpolicies") if "status" in p])
    assert policy["metadata"]["name"] == "from-environment"
    assert {"cpuThreshold": 20, "memoryThreshold": 30, "checkInterval": "5m"}.items() <= policy["spec"].items()
    assert release.refusals() == []

    release.deploy()
    wait_for("the policy to go with the value", lambda: not release.items("cordonpolicies"))
