"""The webhook's server behind the real API server: bad and large requests, replicas, certificates and outages."""

import json

import pytest
from webhook_profiles import FPGA, PROFILE, annotated, batch, box, create_profiles, limits, refusal, serving_webhook

from support.claim_tools import container
from support.harness import BINARY, CommandError, wait_for
from support.reclaim_tools import CPU, MI, pod
from support.webhook_scene import CONFIGURATION, RELEASE_NAMESPACE, exchange, katalyst_pod, pods_of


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


def post(body, target="POST /mutate", length=None):
    head = f"{target} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: {length or len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def review(obj, **changes):
    kind = {"group": "", "version": "v1", "kind": "Pod"}
    asked = {"uid": "u", "kind": kind, "operation": "CREATE", "namespace": "default", "object": obj, **changes}
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": asked})


def test_bad_requests_to_the_port_get_an_error_and_harm_nothing(scene, replica):
    errors = {
        "not JSON": (post("{"), 400),
        "no review": (post("[]"), 400),
        "no request": (post('{"kind": "AdmissionReview"}'), 400),
        "too deep": (post("[" * 100_000 + "]" * 100_000), 400),
        "another path": (post("{}", "POST /other"), 404),
        "another method": (post("", "GET /mutate"), 405),
        "too large": (post("", length=2**30), 413),
    }
    odd_pods = [
        None,
        "text",
        {"metadata": {"annotations": {PROFILE: "plain"}}},
        {"metadata": {"annotations": {PROFILE: 7}}, "spec": []},
        annotated("mixed", containers=[]),
        annotated("mixed", containers=[7, {"resources": []}], resourceClaims={}),
        batch({"resources": {"requests": {"cpu": "much", "memory": "9" * 40}, "limits": 7}}),
        batch(resources={"requests": {"cpu": "1"}}),
    ]
    with replica.port_opened() as connect, connect(tls=False), connect() as stalled:
        # Neither of these two silent clients may hold up the rest.
        stalled.sendall(post("{", length=100))
        statuses = {name: (exchange(connect(), sent) or [None])[0] for name, (sent, _) in errors.items()}
        assert statuses == {name: status for name, (_, status) in errors.items()}
        assert exchange(connect(tls=False), post("{}")) is None
        for odd in odd_pods:
            status, body = exchange(connect(), post(review(odd)))
            assert status == 400 or json.loads(body)["response"]["uid"] == "u", odd
        status, body = exchange(connect(), post(review(katalyst_pod())))
        assert (status, json.loads(body)["response"]["patchType"]) == (200, "JSONPatch")
        assert scene.admit(katalyst_pod())["spec"]["schedulerName"] == "default-scheduler"


def test_a_pod_as_large_as_the_api_server_stores_is_served(scene):
    large = batch(container(resources={"requests": {"cpu": "1"}}, env={"LARGE": "x" * MI}))
    assert limits(scene.admit(large, "strict")) == [{CPU: 1000}]


def test_replicas_share_the_bundle_and_repair_it(scene, replica):
    ((first,), *_) = scene.certificates()
    second = scene.start_replica(1).wait_until_ready()
    lenient, *strict = scene.certificates()
    assert strict == [lenient] * 4 and len(lenient) == 2 and first in lenient
    scene.wait_until_served_by(second)
    assert second.metrics()["nodesteward_leader"] == 0
    assert limits(scene.admit(annotated("mixed"))) == [{FPGA: 2}]

    def is_whole():
        return [set(each) for each in scene.certificates()] == [set(lenient)] * 5

    for wiped in (None, "bm90IGEgY2VydGlmaWNhdGU="):
        scene.set_client_configs(caBundle=wiped)
        wait_for("both certificates to return", is_whole)
        scene.wait_until_served_by(second)

    scene.api.delete(CONFIGURATION)
    wait_for("the replica to miss its object", lambda: second.metrics()["nodesteward_webhook_ready"] == 0)
    scene.api.create(CONFIGURATION.rpartition("/")[0], scene.shipped)
    wait_for("both certificates to return", is_whole)
    scene.wait_until_served_by(second)

    second.process.terminate()
    assert scene.admit(katalyst_pod(), "strict")
    assert second.process.wait(30) == 0


def test_while_it_is_down_pods_pass_unless_they_need_it_and_are_then_named_as_missed(scene, replica):
    """The test before this one has left the webhooks pointing at a replica that has gone."""
    missed = {"batch": batch(box(requests={"cpu": "1"})), "done": katalyst_pod()}
    for name, manifest in (missed | {"ordinary": pod("ordinary"), "no-resources": batch(box())}).items():
        manifest["metadata"]["name"] = name
        assert scene.api.create(pods_of("default"), manifest)["spec"].get("resourceClaims") is None
    scene.api.patch(f"{pods_of('default')}/done/status", {"status": {"phase": "Succeeded"}})
    assert "failed calling webhook" in refusal(scene, katalyst_pod(), "strict")
    assert "failed calling webhook" in refusal(scene, annotated("plain"), "default")
    own = annotated("plain")
    own["metadata"] |= {"name": "annotated", "namespace": RELEASE_NAMESPACE}
    scene.api.create(pods_of(RELEASE_NAMESPACE), own)
    assert scene.submit(pod("ordinary"), "strict")
    assert scene.submit(katalyst_pod(), RELEASE_NAMESPACE)[0]["spec"]["schedulerName"] == "katalyst-scheduler"

    scene.wait_until_served_by(replica)
    scene.api.create(pods_of("default"), annotated("pooled"))

    def named(*names):
        places = {"annotated": RELEASE_NAMESPACE, "batch": "default"}
        series = {f'nodesteward_webhook_missed_pod{{namespace="{places[name]}",pod="{name}"}}': 1 for name in names}
        wanted = series | {"nodesteward_webhook_missed_pods": len(names)}
        if (seen := {key: value for key, value in replica.metrics().items() if "_missed_" in key}) != wanted:
            raise CommandError(str(seen))
        return True

    wait_for("the metrics to name them", lambda: named("annotated", "batch"), 20)
    attention = json.loads(scene.plane.script("run", BINARY, "status", "--output", "json"))["attention"]
    subjects = [name for each in attention if each["check"] == "webhook" for name in each["subjects"]]
    assert sorted(subjects) == ["default/batch", f"{RELEASE_NAMESPACE}/annotated"]

    scene.api.delete(f"{pods_of('default')}/batch")
    wait_for("the metrics to forget one", lambda: named("annotated"))
