"""Pods go where their networks are. node1 has eth1 on subnet 10; node2 has that subnet on eth0, and eth1 on another."""

import pytest
from node_tools import add_link

from support.claim_tools import DRIVER, host_local, macvlan, network, pool, profile, spiderpool
from support.harness import wait_for

SUBNET_10, SUBNET_20, SUBNET_V6 = "10.6.0.0/16", "10.7.0.0/16", "fd00:6::/64"
WRONG_SUBNET = f"eth1 is on {SUBNET_20}; pool-10 needs {SUBNET_10}"
REPORT_WRITES = 'nodesteward_api_requests_total{method="PATCH",code="200"}'


def start_agent(node, **config):
    # With no heartbeat, each report after the first came by an event.
    path = node.write(f"{node.SCRATCH}/config.yaml", {"domain": "net.test", "devices": [], **config})
    return node.start_agent("--config", path, "--report-interval", "1h")


@pytest.fixture
def links(node, other_node):
    add_link(node, "eth1", "10.6.1.1/16")
    add_link(other_node, "eth1", "10.7.1.2/16")
    other_node.shell("ip address add 10.6.1.2/16 dev eth0")
    yield
    other_node.shell("ip address delete 10.6.1.2/16 dev eth0")
    for each in (node, other_node):
        each.shell("ip link delete eth1; ip link delete eth2 || true")
        each.cluster.kubectl("annotate", "node", each.name, f"{DRIVER}/link-subnets-")


@pytest.fixture
def scene(links, claims):
    claims.apply(
        pool("pool-10", SUBNET_10),
        pool("pool-20", SUBNET_20),
        macvlan("net-10", "eth1", spiderpool(["pool-10"])),
        macvlan("net-20", "eth1", spiderpool(["pool-20"])),
        profile("ten", networks=["net-10"]),
        profile("twenty", networks=["net-20"]),
    )
    for node in claims.nodes:
        start_agent(node)
    for name, node in (("ten", "node1"), ("twenty", "node2")):
        claims.wait_for_fitting(name, 1)
        wait_for(f"{node}'s slots", lambda node=node: claims.slices(node))
    return claims


def pending_on_node2(scene, template="ten"):
    pod = scene.create_pod("waiting", template, "node2")
    scene.wait_until_refused(pod)
    return pod


def test_pods_land_only_where_the_master_itself_is_on_the_subnet(scene, other_node):
    wanted = {"ten-a": "node1", "ten-b": "node1", "ten-c": "node1", "twenty-a": "node2", "twenty-b": "node2"}
    for pod in wanted:
        attached = {"ten-a": "default/net-10@net1", "ten-b": "net-20"}.get(pod, "")
        scene.create_pod(pod, pod.split("-")[0], annotations={"k8s.v1.cni.cncf.io/networks": attached})
    assert {pod: scene.wait_until_running(pod) for pod in wanted} == wanted
    assert "net-10" in scene.wait_for_warning("ten-b", "NetworkNotAttached")
    assert scene.events("ten-a", "NetworkNotAttached") == []

    pod = pending_on_node2(scene)
    uid = scene.cluster.get("pod", pod)["metadata"]["uid"]
    for kind, name in (("profile", "ten"), ("pod", pod)):
        verdict = scene.explain(kind, name)["node2"]
        assert not verdict["fits"]
        assert WRONG_SUBNET in " ".join(verdict["reasons"])

    other_node.shell("ip address add 10.6.2.2/16 dev eth1")
    assert scene.wait_until_running(pod) == "node2"
    assert scene.cluster.get("pod", pod)["metadata"]["uid"] == uid
    scene.wait_for_fitting("ten", 2)


@pytest.mark.parametrize("where", ["annotation", "config"])
def test_a_declaration_starts_a_pod_that_a_strict_profile_kept_from_a_master_without_an_address(
    scene, other_node, where
):
    other_node.shell("ip -4 address flush dev eth1")
    scene.add_profile("strict", 1, networks=["net-10"], strict=True)
    pod = pending_on_node2(scene, "strict")
    assert scene.wait_until_running(scene.create_pod("lenient", "ten", "node2")) == "node2"
    scene.wait_until_refused(pod)

    if where == "annotation":
        scene.cluster.kubectl("annotate", "node", "node2", f"{DRIVER}/link-subnets=eth1={SUBNET_10},{SUBNET_V6}")
    else:
        config = {"domain": "net.test", "devices": [], "links": [{"name": "eth1", "subnets": [SUBNET_10]}]}
        other_node.run("mv", other_node.write("/tmp/config.yaml", config), other_node.SCRATCH)
    assert scene.wait_until_running(pod) == "node2"
    scene.wait_for_fitting("strict", 2)
    assert f"eth1 is declared to be on {SUBNET_10}" in " ".join(scene.explain("profile", "strict")["node2"]["reasons"])


def test_a_link_without_carrier_takes_no_new_pods_and_keeps_its_old_ones(scene, node):
    old = scene.run_pod("old", "ten")
    container = node.container_of(old)
    slots = [entry["spec"] for entry in scene.slices("node1")]
    node.shell("ip link set eth1-port down")
    wait_for("the slots to change", lambda: [entry["spec"] for entry in scene.slices("node1")] != slots)
    scene.wait_for_fitting("ten", 0)
    assert "eth1 is down" in " ".join(scene.explain("profile", "ten")["node1"]["reasons"])
    new = scene.create_pod("new", "ten")
    scene.wait_until_refused(new)

    node.shell("ip link set eth1-port up")
    assert scene.wait_until_running(new) == "node1"
    assert node.container_of(old) == container


def test_ipv6_and_dual_stack(scene, node, other_node):
    node.shell("ip address add fd00:7::1/64 dev eth1 nodad")
    other_node.shell("ip address add fd00:6::2/64 dev eth1 nodad")
    scene.apply(
        macvlan("six", "eth1", host_local(SUBNET_V6)),
        macvlan("dual", "eth1", host_local(SUBNET_10, SUBNET_V6)),
        profile("dual", networks=["dual"]),
    )
    scene.add_profile("six", 1, networks=["six"])
    assert scene.wait_until_running(scene.create_pod("six", "six")) == "node2"

    # Each node has one of the two families right.
    scene.wait_for_fitting("dual", 0)
    dual = scene.create_pod("dual", "dual")
    scene.wait_until_refused(dual)
    node.shell("ip address add fd00:6::1/64 dev eth1 nodad")
    assert scene.wait_until_running(dual) == "node1"


def test_a_pending_pod_follows_its_pool_and_its_network_but_not_an_edit_of_its_profile(scene):
    pod = pending_on_node2(scene)
    template = scene.cluster.get("resourceclaimtemplate", "ten")["metadata"]["uid"]
    scene.add_profile("ten", 1, networks=["net-20"])
    wait_for("a new template", lambda: scene.cluster.get("resourceclaimtemplate", "ten")["metadata"]["uid"] != template)
    assert scene.wait_until_running(scene.create_pod("after-the-edit", "ten")) == "node2"
    scene.wait_until_refused(pod)
    assert WRONG_SUBNET in " ".join(scene.explain("pod", pod)["node2"]["reasons"])

    scene.apply(macvlan("net-10", "eth0", spiderpool(["pool-10"])))
    assert scene.wait_until_running(pod) == "node2"


def test_the_report_follows_the_links_by_event_and_pods_cause_no_writes(scene, node):
    agent = node.agents[0]

    def interfaces():
        return {entry["name"]: entry for entry in scene.cluster.get("nodereport", "node1")["status"]["interfaces"]}

    def add_and_wait(address):
        node.shell(f"ip address add {address} dev eth2")
        wait_for(f"{address} in the report", lambda: address in interfaces().get("eth2", {}).get("addresses", []))

    # The first pod makes the pods' bridge, which is a link like any other. It keeps that bridge's carrier up.
    scene.run_pod("first", "ten")
    # The bridge would otherwise take the lowest address among its ports.
    node.shell("ip link set cni0 address $(cat /sys/class/net/cni0/address)")
    add_link(node, "eth2")
    node.shell("ip link set eth2 mtu 9000")
    add_and_wait("10.8.0.1/24")
    seen = interfaces()
    assert (seen["eth2"]["up"], seen["eth2"]["mtu"], seen["eth2"]["addresses"]) == (True, 9000, ["10.8.0.1/24"])
    assert [name for name, entry in seen.items() if entry["defaultRoute"]] == ["eth0"]
    assert [name for name in seen if name.startswith("veth")] == []

    reports, slices = agent.metric(REPORT_WRITES), agent.metric("nodesteward_dra_slice_writes_total")
    for pod in ("second", "third"):
        scene.run_pod(pod, "ten")
    # A report that pods caused would come before this one, or be this one and list their links.
    add_and_wait("10.8.1.1/24")
    assert interfaces().keys() == seen.keys()
    scene.delete_pod("second", "third")
    add_and_wait("10.8.2.1/24")
    assert agent.metric(REPORT_WRITES) == reports + 2
    assert agent.metric("nodesteward_dra_slice_writes_total") == slices


def test_a_pod_waits_while_its_networks_would_cut_the_node_off_or_cannot_share_a_master(scene, other_node):
    def reasons():
        return " ".join(scene.explain("profile", "whole")["node2"]["reasons"])

    other_node.shell("ip -6 route add default dev eth1 metric 1")
    scene.apply(
        network("card", {"type": "host-device", "device": "eth1"}),
        network("direct", {"type": "macvlan", "master": "eth1", "mode": "passthru"}),
        profile("whole", networks=["card"]),
        profile("both", networks=["direct", "net-10"]),
    )
    scene.wait_for_fitting("whole", 1)
    wait_for("the refusal", lambda: "eth1 carries the node's default route" in reasons())
    pod = pending_on_node2(scene, "whole")

    stored = wait_for("a revision", lambda: scene.cluster.get("claimprofile", "both").get("status"))
    assert (stored["fittingNodes"], stored["revisions"][0]["networks"][0]["mode"]) == (0, "passthru")
    assert "only one macvlan" in " ".join(scene.explain("profile", "both")["node1"]["reasons"])

    other_node.shell("ip -6 route delete default dev eth1 metric 1")
    assert scene.wait_until_running(pod) == "node2"
