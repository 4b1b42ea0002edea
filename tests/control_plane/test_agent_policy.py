"""What the chart's admission policies let an agent's token write. It is bound to a pod on the node `own`.

The agents have direct access to pods here, so that the policies for those are tried too.
"""

import re
import types

import pytest
from chart_accounts import NOWHERE, add_account, client_of, install_chart, refusal

from support.cache_tools import create_namespace
from support.claim_tools import DRIVER
from support.control_plane import OURS, Api, timestamp
from support.harness import ROOT, wait_for
from support.reclaim_tools import CPU, LENT_AT, MEMORY, batch_pod, pod
from support.staged_node import KCNR, staged_nodes
from support.webhook_scene import RELEASE_NAMESPACE, pods_of

AGENT = "nodesteward-agent"
NODES, REPORTS = "/api/v1/nodes", f"{OURS}/nodereports"
HEARTBEATS = f"{OURS}/nodeheartbeats"
SLICES = "/apis/resource.k8s.io/v1/resourceslices"
EVENTS = "/apis/events.k8s.io/v1/namespaces/work/events"
PODS = pods_of("work")
OFFER = {"capacity": {CPU: "7", MEMORY: "1Gi"}, "allocatable": {CPU: "7", MEMORY: "1Gi"}}
WITHDRAWAL = {side: {CPU: None, MEMORY: None} for side in OFFER}
MADE_BY_US = {"app.kubernetes.io/managed-by": "nodesteward"}


def owner(node, **fields):
    return {"apiVersion": "v1", "kind": "Node", "name": node, "uid": "any", **fields}


def owned(name, node, **metadata):
    return {"name": name, "ownerReferences": [owner(node)], **metadata}


def report(node, **metadata):
    return {"apiVersion": "nodesteward.dev/v1alpha1", "kind": "NodeReport", "metadata": owned(node, node, **metadata)}


def heartbeat(node, **metadata):
    owners = [owner(node, apiVersion="nodesteward.dev/v1alpha1", kind="NodeReport")]
    return report(node, **{"ownerReferences": owners} | metadata) | {"kind": "NodeHeartbeat"}


def kcnr(node, spec=None, **metadata):
    head = {"apiVersion": "node.katalyst.kubewharf.io/v1alpha1", "kind": "CustomNodeResource"}
    return {**head, "metadata": owned(node, node, **metadata), **({"spec": spec} if spec else {})}


def slice_name(stem, index=0):
    return f"{stem}-{DRIVER}-0123456789ab-{index}"


def resource_slice(name, node="own", pool=None, metadata=None, **spec):
    usual = {"driver": DRIVER, "nodeName": node, "pool": {"name": pool or node, "resourceSliceCount": 1}}
    return {"metadata": owned(name, node, **(metadata or {})), "spec": usual | spec}


def event(metadata=None, **fields):
    usual = {"eventTime": timestamp(micro=True), "type": "Warning", "action": "Evict", "reason": "Evicted"}
    usual |= {"reportingController": "nodesteward.dev/agent", "reportingInstance": "own"}
    usual["regarding"] = {"apiVersion": "v1", "kind": "Pod", "namespace": "work", "name": "batch"}
    return {"metadata": {"name": "event", **(metadata or {})}, **usual, **fields}


def eviction(name, is_labelled=True, pods=PODS):
    metadata = {"name": name, "labels": {"nodesteward.dev/evicted-by": "agent"} if is_labelled else {}}
    return "POST", f"{pods}/{name}/eviction", {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}


def node_status(node="own", metadata=None, **status):
    return "PATCH", f"{NODES}/{node}/status", {"metadata": metadata or {}, "status": status}


def new_slice(name=None, **fields):
    return "POST", SLICES, resource_slice(name or slice_name("own", 1), **fields)


def changed_slice(name, **fields):
    return "PUT", f"{SLICES}/{name}", resource_slice(name, devices=[{"name": "added"}], **fields)


@pytest.fixture(scope="module")
def clients(control_plane):
    """`agent` is on own, and `newcomer` on a node that has no objects yet. `twin` has their role, but no policy."""
    plane, api = control_plane, control_plane.api
    agent = NOWHERE["agent"] | {"directPodAccess": True}
    install_chart(plane, reclaim={"enabled": True, "customNodeResource": True}, agent=agent)
    add_account(plane, RELEASE_NAMESPACE, "twin", AGENT, everywhere=True)
    create_namespace(api, "work")
    # Without owners, whose UIDs the garbage collector would look for.
    ownerless = {"ownerReferences": []}
    for node in ("own", "other"):
        plane.create_node(node, {"example.com/gpu": "2"})
        api.patch(f"{NODES}/{node}", {"metadata": {"annotations": {"team": "blue", LENT_AT: timestamp()}}})
        api.patch(f"{NODES}/{node}/status", {"status": {side: {CPU: "1", MEMORY: "1"} for side in OFFER}})
        made = api.create(REPORTS, report(node, **ownerless))
        owners = [{**heartbeat(node)["metadata"]["ownerReferences"][0], "uid": made["metadata"]["uid"]}]
        api.create(HEARTBEATS, heartbeat(node, ownerReferences=owners))
        api.create(KCNR, kcnr(node, labels=MADE_BY_US, **ownerless))
        api.patch(f"{KCNR}/{node}/status", {"status": {"topologyPolicy": "None"}})
        api.create(SLICES, resource_slice(slice_name(node), node, metadata=ownerless))
    api.create(SLICES, resource_slice(slice_name("own", 9), driver="vendor.example", metadata=ownerless))
    plane.create_node("new")
    plane.create_node("katalysts")
    api.create(KCNR, kcnr("katalysts", **ownerless))
    for manifest in (
        batch_pod("batch", 100, "1Mi", nodeName="own"),
        pod("annotated", qos="reclaimed_cores", nodeName="own"),
        pod("online", nodeName="own"),
        batch_pod("elsewhere", 100, "1Mi", nodeName="other"),
        batch_pod("unplaced", 100, "1Mi", schedulerName="none"),
    ):
        api.create(PODS, manifest)
    api.create(pods_of("default"), pod("batch", nodeName="own"))

    on = {"agent": "own", "newcomer": "new", "katalysts": "katalysts", "unbound": None}
    made = {name: client_of(plane, RELEASE_NAMESPACE, AGENT, node) for name, node in on.items()}
    made["twin"] = client_of(plane, RELEASE_NAMESPACE, "twin", "own")
    # The API server takes each up a moment after it is made.
    wait_for("the one policy", lambda: "belongs to that node" in refusal(made["agent"], *node_status("other", **OFFER)))
    wait_for("the other", lambda: "may evict only" in refusal(made["agent"], *eviction("online")))
    return types.SimpleNamespace(**made)


RENEWAL = {"status": {"observedAt": timestamp(), "reportObservedAt": timestamp()}}
ALLOWED = {
    "heartbeat": ("newcomer", "POST", HEARTBEATS, heartbeat("new")),
    "renewed heartbeat": ("agent", "PATCH", f"{HEARTBEATS}/own", RENEWAL),
    "report": ("newcomer", "POST", REPORTS, report("new")),
    "report's status": ("agent", "PATCH", f"{REPORTS}/own/status", {"status": {"observedAt": timestamp()}}),
    "first offer": ("newcomer", *node_status("new", {"annotations": {LENT_AT: timestamp()}}, **OFFER)),
    "offer": ("agent", *node_status(metadata={"annotations": {LENT_AT: timestamp(60)}}, **OFFER)),
    "withdrawal": ("agent", *node_status(metadata={"annotations": {LENT_AT: None}}, **WITHDRAWAL)),
    "slots": ("agent", *new_slice()),
    "devices": ("agent", *new_slice(slice_name("own-gpu-01234567"), pool="own/gpu-01234567")),
    "changed slice": ("agent", *changed_slice(slice_name("own"))),
    "deleted slice": ("agent", "DELETE", f"{SLICES}/{slice_name('own')}"),
    "kcnr": ("newcomer", "POST", KCNR, kcnr("new", labels=MADE_BY_US)),
    "kcnr's offer": ("agent", "PATCH", f"{KCNR}/own/status", {"status": {"resources": OFFER}}),
    "katalyst's kcnr": ("katalysts", "PATCH", f"{KCNR}/katalysts/status", {"status": {"resources": WITHDRAWAL}}),
    "deleted kcnr": ("agent", "DELETE", f"{KCNR}/own"),
    "event": ("agent", "POST", EVENTS, event()),
    **{f"evicted {name}": ("agent", *eviction(name)) for name in ("batch", "annotated")},
    **{f"deleted {name}": ("agent", "DELETE", f"{PODS}/{name}") for name in ("batch", "annotated")},
}


@pytest.mark.parametrize("write", ALLOWED)
def test_an_agent_may_write_what_is_its_own(clients, write):
    client, *request = ALLOWED[write]
    assert refusal(getattr(clients, client), *request) == ""


ANYWHERE = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}]}
FINALIZER = {"finalizers": ["example.com/hold"]}
REFUSED = {
    "must be bound to its pod": {"unbound token": ("unbound", *node_status(**OFFER))},
    "may change only what belongs to that node": {
        "another's report": ("agent", "POST", REPORTS, report("new")),
        "another's report's status": ("agent", "PATCH", f"{REPORTS}/other/status", {"status": {"agentVersion": "0"}}),
        "another's heartbeat": ("agent", "POST", HEARTBEATS, heartbeat("new")),
        "another's renewed heartbeat": ("agent", "PATCH", f"{HEARTBEATS}/other", RENEWAL),
        "another's offer": ("agent", *node_status("other", **OFFER)),
        "another's slice": ("agent", *new_slice(slice_name("other", 1), node="other")),
        "another's changed slice": ("agent", *changed_slice(slice_name("other"), node="other")),
        "another's deleted slice": ("agent", "DELETE", f"{SLICES}/{slice_name('other')}"),
        "slice of all nodes": ("agent", *new_slice(nodeName=None, allNodes=True)),
        "slice of selected nodes": ("agent", *new_slice(nodeName=None, nodeSelector=ANYWHERE)),
        "another's kcnr": ("agent", "POST", KCNR, kcnr("new")),
        "another's kcnr's offer": ("agent", "PATCH", f"{KCNR}/other/status", {"status": {"resources": OFFER}}),
        "another's deleted kcnr": ("agent", "DELETE", f"{KCNR}/other"),
        "another's event": ("agent", "POST", EVENTS, event(reportingInstance="other")),
        **{f"deleted {name}": ("agent", "DELETE", f"{PODS}/{name}") for name in ("elsewhere", "unplaced")},
    },
    "the agent's Node as its only owner, and no finalizer": {
        "ownerless report": ("newcomer", "POST", REPORTS, report("new", ownerReferences=[])),
        "report of another owner": ("newcomer", "POST", REPORTS, report("new", ownerReferences=[owner("other")])),
        "report with a finalizer": ("newcomer", "POST", REPORTS, report("new", **FINALIZER)),
        "heartbeat of a Node": ("newcomer", "POST", HEARTBEATS, heartbeat("new", ownerReferences=[owner("new")])),
        "heartbeat with a finalizer": ("agent", "PATCH", f"{HEARTBEATS}/own", {"metadata": FINALIZER}),
        "kcnr with a finalizer": ("newcomer", "POST", KCNR, kcnr("new", **FINALIZER)),
        "slice with a finalizer": ("agent", *changed_slice(slice_name("own"), metadata=FINALIZER)),
        "slice of two owners": ("agent", *new_slice(metadata={"ownerReferences": [owner("own"), owner("other")]})),
        "blocking slice": ("agent", *new_slice(metadata={"ownerReferences": [owner("own", blockOwnerDeletion=True)]})),
    },
    "only the slices of the driver": {
        "vendor's slice": ("agent", *new_slice(driver="vendor.example")),
        "vendor's deleted slice": ("agent", "DELETE", f"{SLICES}/{slice_name('own', 9)}"),
    },
    "must be named after its node": {
        "another's pool": ("agent", *new_slice(slice_name("other", 1), pool="other")),
        "pool that only starts alike": ("agent", *new_slice(slice_name("owner"), pool="owner")),
        "another's slice's name": ("agent", *new_slice(slice_name("other", 1))),
    },
    "Events only about pods, in its own name": {
        "kubelet's event": ("agent", "POST", EVENTS, event(reportingController="kubelet")),
        "event of a Secret": ("agent", "POST", EVENTS, event(regarding={"kind": "Secret", "namespace": "work"})),
        "event with a finalizer": ("agent", "POST", EVENTS, event(FINALIZER)),
        "event with an owner": ("agent", "POST", EVENTS, event({"ownerReferences": [owner("own")]})),
    },
    "may not change its Node's labels or other metadata": {
        "added label": ("agent", *node_status(metadata={"labels": {"a": "b"}})),
        "removed labels": ("agent", *node_status(metadata={"labels": None})),
        "added annotation": ("agent", *node_status(metadata={"annotations": {"nodesteward.dev/hold": "x"}})),
        "removed annotation": ("agent", *node_status(metadata={"annotations": {"team": None}})),
        "node's owner": ("agent", *node_status(metadata={"ownerReferences": [owner("other")]})),
        "node's finalizer": ("agent", *node_status(metadata=FINALIZER)),
    },
    "in its Node's status, the agent may change only the reclaimed resources": {
        "cpu": ("agent", *node_status(allocatable={"cpu": "400"})),
        "removed device": ("agent", *node_status(capacity={"example.com/gpu": None})),
        "added device": ("agent", *node_status(capacity={"example.com/fpga": "1"})),
        "conditions": ("agent", *node_status(conditions=[{"type": "Ready", "status": "False"}])),
        "addresses": ("agent", *node_status(addresses=[{"type": "InternalIP", "address": "192.0.2.1"}])),
        "kubelet's port": ("agent", *node_status(daemonEndpoints={"kubeletEndpoint": {"Port": 1}})),
        "images": ("agent", *node_status(images=[{"names": ["a"]}])),
    },
    "in a CustomNodeResource, the agent may write only": {
        "kcnr's spec": ("newcomer", "POST", KCNR, kcnr("new", {"taints": [{"key": "a"}]})),
        "kcnr's topology": ("agent", "PATCH", f"{KCNR}/own/status", {"status": {"topologyPolicy": None}}),
        **{
            f"kcnr's {side} cpu": (
                "agent",
                "PATCH",
                f"{KCNR}/own/status",
                {"status": {"resources": {side: {"cpu": 1}}}},
            )
            for side in OFFER
        },
        "katalyst's deleted kcnr": ("katalysts", "DELETE", f"{KCNR}/katalysts"),
    },
    "may delete only batch pods": {"deleted online": ("agent", "DELETE", f"{PODS}/online")},
    "evictions must have the label": {"unlabelled eviction": ("agent", *eviction("online", is_labelled=False))},
    "may evict only the batch pods of that node": {
        **{f"evicted {name}": ("agent", *eviction(name)) for name in ("online", "elsewhere", "unplaced")},
        "evicted namesake of a batch pod": ("agent", *eviction("batch", pods=pods_of("default"))),
    },
}


@pytest.mark.parametrize(
    ("reason", "write"),
    [pytest.param(reason, write, id=name) for reason, writes in REFUSED.items() for name, write in writes.items()],
)
def test_only_the_policy_refuses_an_agent_the_rest(clients, reason, write):
    client, *request = write
    assert refusal(clients.twin, *request) == ""
    refused = refusal(getattr(clients, client), *request)
    assert "HTTP 403" in refused
    assert reason in refused


def test_the_manuals_token_for_an_agent_under_systemd_is_held_to_its_node(clients, control_plane):
    (command,) = re.findall(r"^kubectl (create token .*)$", (ROOT / "docs/how-to/packages.md").read_text(), re.M)
    here = {"nodesteward": RELEASE_NAMESPACE, "node1": "own"}
    token = control_plane.kubectl(*(here.get(word, word) for word in command.split())).strip()
    api = control_plane.api
    agent = Api(api.port, api.server_name, api.ca, token)
    allowed = {name: request for name, (client, *request) in ALLOWED.items() if client == "agent"}
    assert {name: refusal(agent, *request) for name, request in allowed.items()} == dict.fromkeys(allowed, "")
    assert "may evict only" in refusal(agent, *eviction("elsewhere"))
    assert "belongs to that node" in refusal(agent, "DELETE", f"{PODS}/elsewhere")
    assert "belongs to that node" in refusal(agent, *node_status("other", **OFFER))


@pytest.mark.parametrize("namespace", ["work", "kube-public"], ids=["among others", "in an empty namespace"])
def test_an_agent_learns_that_the_pod_to_evict_has_gone(clients, namespace):
    assert "HTTP 404" in refusal(clients.agent, *eviction("gone", pods=pods_of(namespace)))


def test_a_write_to_the_status_cannot_uncordon_or_untaint(clients, control_plane):
    closed = {"unschedulable": True, "taints": [{"key": "a", "effect": "NoSchedule"}]}
    control_plane.api.patch(f"{NODES}/new", {"spec": closed})
    spec = clients.newcomer.patch(f"{NODES}/new/status?dryRun=All", {"spec": dict.fromkeys(closed)})["spec"]
    assert spec["unschedulable"]
    assert closed["taints"][0] in spec["taints"]


@pytest.mark.parametrize("length", [120, 150, 250])
def test_a_long_name_shuts_no_agent_out(clients, control_plane, length):
    """As the agent shortens them: a slice's name at 100 bytes, an Event's instance at 128, and a pool's at 160."""
    node = ("long-name." * 25)[: length - 1] + "x"
    agent = client_of(control_plane, RELEASE_NAMESPACE, AGENT, node)
    flat = node.replace(".", "-")
    pool = node if length <= 160 else f"{flat[:39]}-01234567"
    name = slice_name(pool.replace(".", "-")[:100].rstrip("-"))
    assert refusal(agent, *new_slice(name, node=node, pool=pool)) == ""
    assert refusal(agent, "POST", EVENTS, event(reportingInstance=node[:128])) == ""


# Last, since it empties the cluster.
def test_a_real_agent_lends_and_withdraws_under_them(clients, control_plane):
    with staged_nodes(control_plane) as add_node:
        node = add_node("lender")
        token = client_of(control_plane, RELEASE_NAMESPACE, AGENT, node.name).token
        kubeconfig = control_plane.write_kubeconfig(node.folder / "kubeconfig", user={"token": token})
        node.start_agent(kubeconfig=kubeconfig, policy="canonical", customNodeResource=True)
        node.wait_for("the offer, everywhere", lambda: node.published() and node.in_kcnr() and node.reclaim())
        node.configure(enabled=False)
        node.wait_for("the offer to go", lambda: not node.traces() and not node.api.find(f"{KCNR}/{node.name}"))
        assert "forbidden" not in node.agent.log()
