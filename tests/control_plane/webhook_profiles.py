"""The webhook in front of a set of profiles, and the pods that the tests submit to it."""

import contextlib

import pytest
from profile_scene import SUBNET_10, SUBNET_20, ProfileScene

from support.cache_tools import create_namespace
from support.claim_tools import (
    all_crds,
    claim_template,
    container,
    host_local,
    install_crds,
    macvlan,
    network,
    offered,
    pool,
    profile,
    request,
    spiderpool,
)
from support.control_plane import ApiError, timestamp
from support.harness import wait_for
from support.reclaim_tools import CPU, LENT_AT, MEMORY, QOS, amount
from support.webhook_scene import RELEASE_NAMESPACE, WebhookScene, katalyst_pod, pods_of

PROFILE = "nodesteward.dev/profile"
GPU, VF, FPGA = "example.com/gpu", "example.com/vf", "vendor.example/fpga"
REQUIRED = {"metadata": {"labels": {"nodesteward.dev/webhook": "required"}}}

PROFILES = {
    "plain": {"libraries": ["rdma"]},
    "two": {"networks": ["lan", "kube-system/shared"]},
    "pooled": {"networks": ["lan", "spider"], "ipPools": ["pool-10", "pool-v6"]},
    "pool-only": {"ipPools": ["pool-10"]},
    "mixed": {"resources": {GPU: 1, FPGA: 2}},
    "sriov": {"networks": ["vf-a", "vf-b"]},
}


def create_profiles(control_plane):
    install_crds(control_plane, all_crds())
    for namespace in ("strict", RELEASE_NAMESPACE):
        create_namespace(control_plane.api, namespace)
        control_plane.api.patch(f"/api/v1/namespaces/{namespace}", REQUIRED)
    scene = ProfileScene(control_plane)
    offer = {VF: "8", FPGA: "4", CPU: "4000", MEMORY: "8Gi"}
    lending = {"annotations": {LENT_AT: timestamp()}}
    scene.api.patch(
        "/api/v1/nodes/a/status", {"metadata": lending, "status": {"capacity": offer, "allocatable": offer}}
    )
    devices = [offered(GPU, 2), offered(VF, 8, api="device-plugin")]
    scene.report("a", devices=devices, reclaim={"mode": "lending", "policy": "measured"})
    scene.create(
        claim_template("other", request("any")),
        pool("pool-10", SUBNET_10),
        pool("pool-v6", "fd00:6::0/64", ipVersion=6),
        macvlan("lan", "eth1", host_local(SUBNET_10)),
        macvlan("kube-system/shared", "eth1", host_local(SUBNET_20)),
        macvlan("spider", "eth1", spiderpool()),
        *(network(name, {"type": "sriov"}, VF) for name in ("vf-a", "vf-b")),
        *(profile(name, **spec) for name, spec in PROFILES.items()),
    )
    return scene


@contextlib.contextmanager
def serving_webhook(control_plane, profiles, folder):
    older = control_plane.api.create(pods_of("default"), katalyst_pod("older"))
    wait_for("the next second", lambda: timestamp() > older["metadata"]["creationTimestamp"])
    made = WebhookScene(control_plane, folder)
    try:
        made.wait_until_served_by(made.start_replica().wait_until_ready())
        for name in PROFILES:
            profiles.wait_for_template(name)
            profiles.wait_for_status(name)
        yield made
    finally:
        made.close()


def box(name="main", **resources):
    return container(name, resources=resources)


def annotated(name, annotations=None, **spec):
    metadata = {"name": "web", "annotations": {PROFILE: name, **(annotations or {})}}
    return {"metadata": metadata, "spec": {"containers": [box()], **spec}}


def batch(*containers, **spec):
    metadata = {"name": "batch", "annotations": {QOS: "reclaimed_cores"}}
    return {"metadata": metadata, "spec": {"containers": containers, **spec}}


def limits(admitted):
    """Of each container, the init containers last, without zeros. Each must equal its request."""
    found = []
    for each in admitted["spec"]["containers"] + admitted["spec"].get("initContainers", []):
        requests, own = (
            {name: amount(value) for name, value in each["resources"].get(side, {}).items() if value != "0"}
            for side in ("requests", "limits")
        )
        assert own == requests
        found.append(own)
    return found


def refusal(scene, manifest, namespace="default"):
    with pytest.raises(ApiError) as error:
        scene.submit(manifest, namespace)
    return str(error.value)
