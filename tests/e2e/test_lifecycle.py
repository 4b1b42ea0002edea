"""All five jobs at once from the chart: install, upgrade, roll back, uninstall. Each test builds on those before it."""

import contextlib
import json
import re
import shutil
import threading

import pytest
from all_jobs import (
    BUSY,
    GPU,
    HOLDERS,
    IDLE,
    KEYS,
    NAMESPACE,
    NEXT_VERSION,
    VERSION,
    WORK,
    WORKERS,
    assert_all_five_jobs_work,
    start_all_jobs,
    uninstalled_site,
    values,
)

from support.claim_tools import claim_pod, profile
from support.control_plane import ApiError
from support.harness import NODES, ROOT, CommandError, wait_for
from support.reclaim_tools import CPU, MEMORY, MI, amount


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    with uninstalled_site(tmp_path_factory.mktemp("lifecycle")) as site:
        yield site


@pytest.fixture(scope="module")
def before(bare):
    return bare.nodes()


@pytest.fixture(scope="module")
def working(bare, before):
    bare.upgrade(values())
    start_all_jobs(bare)
    return bare


@pytest.fixture(scope="module")
def containers(working):
    return working.containers()


@pytest.fixture
def site(working, containers):
    yield working
    working.print_logs()


@contextlib.contextmanager
def webhook_never_missing(site):
    """The namespace requires the webhook, so a pod that is made while no replica answers is refused."""
    failures, stop = [], threading.Event()

    def keep_trying():
        while not stop.wait(0.2):
            try:
                assert site.converts_batch_pods()
            except (ApiError, AssertionError) as error:
                failures.append(str(error))

    trying = threading.Thread(target=keep_trying)
    trying.start()
    try:
        yield
    finally:
        stop.set()
        trying.join()
    assert failures == []


def test_all_five_jobs_run_at_once_and_status_and_doctor_say_so(site, before):
    assert_all_five_jobs_work(site)
    pods = site.pods()
    assert pods["annotated"]["metadata"]["annotations"]["k8s.v1.cni.cncf.io/networks"] in ("uplink", f"{WORK}/uplink")
    limits = pods["annotated-batch"]["spec"]["containers"][0]["resources"]["limits"]
    assert {name: amount(quantity) for name, quantity in limits.items()} == {CPU: 100, MEMORY: 64 * MI, "memory": 0}

    status = site.steward("status")
    assert {node["name"]: (node["state"], node["agent"]) for node in status["nodes"]} == {
        BUSY: ("open", "ok"),
        IDLE: ("freed", "ok"),
    }
    assert status["attention"] == []
    findings = site.steward("doctor")["findings"]
    assert {"rights", "agents", "controller", "cdi", "webhook"} <= {finding["check"] for finding in findings}
    assert [finding for finding in findings if finding["severity"] == "problem"] == []
    assert site.refusals() == []

    # The last test would prove nothing if we had left no mark.
    assert all(site.node_objects()[name] != before["objects"][name] for name in NODES)
    assert all(site.node_files()[name] > before["files"][name] for name in NODES)
    assert site.cgroup_settings("survivor") != before["cgroups"]


def test_a_pod_that_the_webhook_missed_does_not_start_without_its_device(site):
    """With that label our own namespace is under none of the webhooks."""
    site.kubectl("label", "namespace", NAMESPACE, "nodesteward.dev/webhook=required")
    site.cluster.apply(profile(f"{NAMESPACE}/with-gpu", resources={GPU: 1}))
    site.kubectl("wait", "claimprofile/with-gpu", "--for=condition=Ready")
    site.cluster.apply(claim_pod(f"{NAMESPACE}/missed", "with-gpu", BUSY))
    try:
        refusals = ("events", "--field-selector", "reason=FailedPrepareDynamicResources")
        message = wait_for("the agent to refuse it", lambda: site.items(*refusals), 30)[0]["message"]
        assert "the webhook did not add the profile's" in message and GPU in message
    finally:
        site.kubectl("delete", "pod/missed", "claimprofile/with-gpu", "--timeout=30s")


def test_an_upgrade_and_a_rollback_restart_none_of_the_users_pods(site, containers, tmp_path):
    def columns():
        (version,) = site.cluster.get("crd", "cordonpolicies.nodesteward.dev")["spec"]["versions"]
        return [column["name"] for column in version["additionalPrinterColumns"]]

    chart = shutil.copytree(ROOT / "deploy/chart", tmp_path / "chart")
    for file, old, new in (
        ("Chart.yaml", VERSION, NEXT_VERSION),
        ("files/crds/cordonpolicies.yaml", "name: Wanted,", "name: Needed,"),
    ):
        (chart / file).write_text((chart / file).read_text().replace(old, new))
    first = site.our_images()

    with webhook_never_missing(site):
        site.helm("upgrade", "nodesteward", chart, "--reuse-values")
        name, identity = site.our_images()
        assert name.endswith(NEXT_VERSION) and identity != first[1]
        assert "Needed" in columns()
        assert_all_five_jobs_work(site)
        assert site.containers() == containers

        site.helm("rollback", "nodesteward")
        assert site.our_images() == first
        assert "Wanted" in columns()
        assert_all_five_jobs_work(site)
        assert site.containers() == containers
    assert site.refusals() == []


def test_an_uninstall_is_refused_and_names_the_pods_that_depend_on_us(site, containers):
    listed = json.loads(site.helm("list", "--output", "json"))
    assert [release["status"] for release in listed] == ["deployed"]
    with pytest.raises(CommandError) as refusal:
        site.helm("uninstall", "nodesteward")
    assert json.loads(site.helm("list", "--output", "json")) == listed
    assert set(re.findall(rf"{WORK}/([\w-]+) +{BUSY}", str(refusal.value))) == HOLDERS
    assert_all_five_jobs_work(site)
    assert site.containers() == containers


def test_an_uninstall_that_may_evict_leaves_the_cache_running_and_the_nodes_as_they_were(site, before, containers):
    # The refusal before has left the release so that Helm upgrades it.
    site.helm("upgrade", "nodesteward", "deploy/chart", "--reuse-values", "--set", "cleanup.evict=true")
    site.helm("uninstall", "nodesteward")
    wait_for("our pods to go", lambda: not site.items("pods"))

    assert site.containers() == {name: containers[name] for name in ("survivor", *WORKERS)}
    assert site.ask_cache("fetch", list(KEYS)) == [KEYS] * len(WORKERS)
    kept = site.cluster.kubectl("get", "cacheworkersets,claimprofiles,cordonpolicies", "-A", "--output", "name")
    assert [line.split("/")[1] for line in kept.split()] == ["cache", "storage", "idle-workers"]
    ours = "resourceslices,deviceclasses,nodereports,mutatingwebhookconfigurations,validatingadmissionpolicies"
    wait_for("the heartbeats to go with their reports", lambda: not site.items("nodeheartbeats"))
    assert site.kubectl("get", f"{ours},leases,jobs,services", "--output", "name") == ""
    assert "nodesteward" not in site.kubectl("get", "clusterroles,clusterrolebindings,roles,serviceaccounts")

    # A kubelet keeps the name of a device plugin that has gone.
    for key in ("capacity", "allocatable"):
        before["objects"][BUSY][key][GPU] = "0"
    assert site.nodes() == before
