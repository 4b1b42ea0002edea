"""What the webhook makes of pods as the real API server calls it, under the chart's own rules and conditions."""

import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from webhook_profiles import FPGA, PROFILE, VF, annotated, batch, box, create_profiles, limits, refusal, serving_webhook

from support.claim_tools import SLOT_CLASS, macvlan, profile
from support.harness import wait_for
from support.reclaim_tools import CPU, GI, LENT_AT, MEMORY, MI, pod
from support.webhook_scene import katalyst_pod

NETWORKS = "k8s.v1.cni.cncf.io/networks"
POOL, POOLS = "ipam.spidernet.io/ippool", "ipam.spidernet.io/ippools"
CLAIM = "nodesteward-profile"


@pytest.fixture(scope="module")
def profiles(control_plane):
    return create_profiles(control_plane)


@pytest.fixture(scope="module")
def scene(control_plane, profiles, tmp_path_factory):
    with serving_webhook(control_plane, profiles, tmp_path_factory.mktemp("webhook")) as made:
        yield made


@pytest.fixture
def replica(scene):
    return scene.started[0]


def claims(admitted):
    spec = admitted["spec"]
    used = [[claim["name"] for claim in each["resources"].get("claims", [])] for each in spec["containers"]]
    return {claim["name"]: claim.get("resourceClaimTemplateName") for claim in spec["resourceClaims"]}, used


def annotation(admitted, key):
    text = admitted["metadata"]["annotations"].get(key)
    return json.loads(text) if text and text[0] in "[{" else text


def test_the_annotation_adds_the_claim_to_the_pod_and_its_containers(scene):
    admitted = scene.admit(annotated("plain", containers=[box(), box("side")], initContainers=[box("init")]))
    assert claims(admitted) == ({CLAIM: "plain"}, [[CLAIM], [CLAIM]])
    assert admitted["spec"]["initContainers"][0]["resources"] == {}
    assert admitted["metadata"]["annotations"] == {PROFILE: "plain"}


def test_a_pods_own_claims_stay_and_none_is_added_twice(scene):
    def with_own(template):
        own = [{"name": "own", "resourceClaimTemplateName": template}]
        return annotated("plain", resourceClaims=own, containers=[box(claims=[{"name": "own"}]), box("side")])

    assert claims(scene.admit(with_own("plain"))) == ({"own": "plain"}, [["own"], ["own"]])
    assert claims(scene.admit(with_own("other"))) == ({"own": "other", CLAIM: "plain"}, [["own", CLAIM], [CLAIM]])
    clash = annotated("plain", resourceClaims=[{"name": CLAIM, "resourceClaimTemplateName": "other"}])
    assert claims(scene.admit(clash)) == ({CLAIM: "other", f"{CLAIM}-2": "plain"}, [[f"{CLAIM}-2"]])


OWN_ENTRY = {"name": "lan", "interface": "data0", "mac": "02:00:00:00:00:01"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, "default/lan,kube-system/shared"),
        ("", "default/lan,kube-system/shared"),
        ("own", "own,default/lan,kube-system/shared"),
        ("lan@data0", "lan@data0,kube-system/shared"),
        ("kube-system/shared, default/lan", "kube-system/shared, default/lan"),
        ("shared", "shared,default/lan,kube-system/shared"),
        (json.dumps([OWN_ENTRY]), [OWN_ENTRY, {"name": "shared", "namespace": "kube-system"}]),
    ],
)
def test_the_networks_join_those_that_the_pod_names(scene, given, expected):
    assert annotation(scene.admit(annotated("two", {} if given is None else {NETWORKS: given})), NETWORKS) == expected


@pytest.mark.parametrize(("networks", "interface"), [("", "net2"), ("own", "net3"), ("spider@data0", "data0")])
def test_the_pools_go_to_the_interface_of_their_network(scene, networks, interface):
    admitted = scene.admit(annotated("pooled", {NETWORKS: networks}))
    assert annotation(admitted, POOLS) == [{"interface": interface, "ipv4": ["pool-10"], "ipv6": ["pool-v6"]}]
    assert annotation(admitted, POOL) is None


def test_pools_without_a_network_go_to_the_pods_first_interface(scene):
    admitted = scene.admit(annotated("pool-only"))
    assert (annotation(admitted, POOL), annotation(admitted, POOLS)) == ({"ipv4": ["pool-10"]}, None)


@pytest.mark.parametrize(("key", "own"), [(POOL, {"ipv4": ["own"]}), (POOLS, [{"interface": "net1", "ipv4": ["own"]}])])
def test_a_pods_own_pools_win_with_a_warning(scene, key, own):
    admitted, (warning,) = scene.submit(annotated("pooled", {key: json.dumps(own)}))
    assert {name: annotation(admitted, name) for name in (POOL, POOLS)} == {POOL: None, POOLS: None, key: own}
    assert "pool" in warning


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (annotated("mixed", containers=[box(), box("side")]), [{FPGA: 2}, {}]),
        (annotated("mixed", containers=[box(), box("side", limits={FPGA: 1})]), [{}, {FPGA: 2}]),
        (annotated("mixed", containers=[box(limits={FPGA: 3})]), [{FPGA: 3}]),
        (annotated("sriov"), [{VF: 2}]),
        (pod("direct", resourceClaims=[{"name": "own", "resourceClaimTemplateName": "mixed"}]), [{FPGA: 2}]),
    ],
    ids=["first container", "the one that asks", "asks for more", "one for each network", "by the template's name"],
)
def test_device_plugin_resources_become_limits(scene, manifest, expected):
    assert limits(scene.admit(manifest)) == expected


def test_another_vendors_resource_stays_out_of_the_template_and_outlasts_its_nodes(scene, profiles):
    requests = profiles.wait_for_template("mixed")["spec"]["spec"]["devices"]["requests"]
    assert [each["exactly"]["deviceClassName"] for each in requests] == [SLOT_CLASS, "gpu.example.com.nodesteward.dev"]

    tpu = "vendor.example/tpu"
    profiles.create(profile("early", resources={tpu: 2}))
    profiles.wait_for_status("early", "ResourceNotOffered")
    profiles.edit("ClaimProfile", "early", resources={tpu: 1})
    assert tpu in profiles.wait_for_problem("early", "ResourceNotOffered")
    assert tpu in refusal(scene, annotated("early"))

    scene.api.patch("/api/v1/nodes/c/status", {"status": {"capacity": {tpu: "1"}, "allocatable": {tpu: "1"}}})
    profiles.wait_for_status("early")
    assert limits(scene.admit(annotated("early"))) == [{tpu: 1}]

    profiles.delete("Node", "c")
    wait_for("the profile to miss the node", lambda: profiles.wait_for_status("early")["status"]["totalNodes"] == 2)
    assert limits(scene.admit(annotated("early"))) == [{tpu: 1}]


def test_a_profile_and_its_pod_can_be_applied_together(scene, profiles):
    whole = {"apiVersion": "v1", "kind": "Pod"} | annotated("fresh")
    objects = [macvlan("fresh", "eth1", {}), profile("fresh", networks=["fresh"]), whole]
    scene.plane.kubectl("create", "--filename", "-", stdin="\n".join(map(json.dumps, objects)))
    assert claims(profiles.get("Pod", "web"))[0] == {CLAIM: "fresh"}
    profiles.delete("Pod", "web")


def test_a_pod_may_come_just_before_its_profile(scene, profiles):
    direct = pod("direct", resourceClaims=[{"name": "own", "resourceClaimTemplateName": "late"}])
    with ThreadPoolExecutor() as threads:
        answers = [threads.submit(scene.submit, manifest) for manifest in (annotated("late"), direct)]
        assert not wait(answers, timeout=0.3).done
        profiles.create(profile("late", resources={FPGA: 1}))
        assert [limits(answer.result()[0]) for answer in answers] == [[{FPGA: 1}]] * 2


def test_a_pod_is_refused_with_the_reason(scene, profiles, replica):
    profiles.create(profile("broken", networks=["nowhere"]))
    profiles.wait_for_status("broken", "NetworkNotFound")
    cases = [
        (annotated("absent"), "default", "no ClaimProfile"),
        (annotated("plain"), "strict", "namespace strict"),
        (annotated("default/plain"), "strict", "default/plain"),
        (annotated("broken"), "default", "nowhere"),
        (annotated("two", {NETWORKS: '[{"name": '}), "default", NETWORKS),
    ]
    before = replica.reviews("refused")
    # Side by side, since some wait for their profile.
    with ThreadPoolExecutor(len(cases)) as threads:
        messages = list(threads.map(lambda case: refusal(scene, *case[:2]), cases))
    print(*messages, sep="\n")
    for (*_, word), message in zip(cases, messages, strict=True):
        assert "denied the request" in message and word in message
    assert replica.reviews("refused") == before + len(cases)


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (batch(box(requests={"cpu": "1.5", "memory": "1Gi"})), [{CPU: 1500, MEMORY: GI}]),
        (
            batch(box(requests={"cpu": "1", "memory": "1Gi"}, limits={"cpu": "4", "memory": "2Gi"})),
            [{CPU: 1000, MEMORY: 2 * GI}],
        ),
        (batch(box(limits={"cpu": "2", "memory": "1G", FPGA: 1})), [{CPU: 2000, MEMORY: 10**9, FPGA: 1}]),
        (batch(box(requests={"cpu": "1", "memory": "1Gi"}, limits={CPU: 300})), [{CPU: 300, MEMORY: GI}]),
        (
            batch(box(), box("side", requests={"cpu": "1m"}), initContainers=[box("init", limits={"memory": "1Mi"})]),
            [{}, {CPU: 1}, {MEMORY: MI}],
        ),
        (
            batch(box(), box("side"), resources={"requests": {"cpu": "2"}, "limits": {"memory": "1Gi"}}),
            [{CPU: 2000, MEMORY: GI}, {}],
        ),
        (
            batch(
                box(requests={"cpu": "1"}), box("side", requests={"cpu": "500m"}), resources={"requests": {"cpu": "2"}}
            ),
            [{CPU: 1500}, {CPU: 500}],
        ),
        (batch(box()), [{}]),
    ],
    ids=[
        "requests",
        "both",
        "limits",
        "reclaimed wins",
        "every container",
        "the pod's",
        "the pod's and theirs",
        "none",
    ],
)
def test_a_batch_pods_cpu_and_memory_become_reclaimed_ones(scene, manifest, expected):
    admitted = scene.admit(manifest)
    assert limits(admitted) == expected
    assert admitted["status"]["qosClass"] == "BestEffort"


def test_a_batch_pod_without_a_priority_class_gets_one_that_autoscalers_ignore(scene):
    def priority_of(manifest):
        spec = scene.admit(manifest)["spec"]
        return spec.get("priorityClassName"), spec["priority"], spec["preemptionPolicy"]

    scene.api.create("/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": "own"}, "value": 5})
    assert priority_of(batch(box(requests={"cpu": "1"}))) == ("nodesteward-batch", -1000, "Never")
    assert priority_of(batch(box(), priorityClassName="own")) == ("own", 5, "PreemptLowerPriority")
    assert priority_of(katalyst_pod()) == (None, 0, "PreemptLowerPriority")


def test_katalysts_scheduler_becomes_the_default_and_an_online_pod_keeps_its_resources(scene):
    admitted = scene.admit(pod("web", qos="shared_cores", limits={"cpu": "1"}, schedulerName="katalyst-scheduler"))
    assert (admitted["spec"]["schedulerName"], limits(admitted)) == ("default-scheduler", [{"cpu": 1}])
    assert scene.admit(batch(box(), schedulerName="volcano"))["spec"]["schedulerName"] == "volcano"


def test_a_batch_pod_is_warned_while_no_node_lends(scene):
    def warnings():
        return scene.submit(batch(box(requests={"cpu": "1"})))[1]

    assert warnings() == []
    gone = {CPU: None, MEMORY: None}
    patch = {"metadata": {"annotations": {LENT_AT: None}}, "status": {"capacity": gone, "allocatable": gone}}
    scene.api.patch("/api/v1/nodes/a/status", patch)
    assert "no node advertises reclaimed resources" in wait_for("a warning", warnings)[0]


def test_other_pods_are_not_sent_or_not_changed(scene, replica):
    def counts():
        return [replica.reviews(result) for result in ("changed", "unchanged", "refused")]

    changed, unchanged, refused = counts()
    for manifest in (
        pod("web"),
        pod("web", qos="shared_cores"),
        pod("web", resourceClaims=[{"name": "a", "resourceClaimName": "b"}]),
    ):
        scene.submit(manifest)
    assert counts() == [changed, unchanged, refused]

    admitted, _ = scene.submit(pod("web", resourceClaims=[{"name": "own", "resourceClaimTemplateName": "other"}]))
    assert (claims(admitted), limits(admitted)) == (({"own": "other"}, [[]]), [{}])
    assert counts() == [changed, unchanged + 1, refused]
