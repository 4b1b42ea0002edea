"""From the last release's chart and binary to today's, with all five jobs at work. `make test-upgrade` runs it."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest
from all_jobs import (
    IDLE,
    NEXT_VERSION,
    PODS,
    WORK,
    assert_all_five_jobs_work,
    example,
    start_all_jobs,
    uninstalled_site,
    values,
)

from support.control_plane import OURS
from support.harness import BINARY, ROOT, is_closed, wait_for
from support.reclaim_tools import pod

RELEASE = Path(os.environ.get("PREVIOUS_RELEASE", ""))
pytestmark = pytest.mark.skipif(
    "PREVIOUS_RELEASE" not in os.environ, reason="PREVIOUS_RELEASE must name a built checkout; see `make test-upgrade`"
)
MARKS = ("nodesteward.dev/cordoned-by", "nodesteward.dev/cordoned-at", "nodesteward.dev/reopened-at")


def alluxio_pods(site):
    """They have no image here, but a replaced one would have a new UID."""
    pods = site.api.get("/api/v1/namespaces/default/pods")["items"]
    return {
        each["metadata"]["name"]: (each["metadata"]["uid"], "deletionTimestamp" in each["metadata"]) for each in pods
    }


def state_of(site):
    annotations = site.node(IDLE)["metadata"]["annotations"]
    return {
        "containers": site.containers(),
        "alluxio": alluxio_pods(site),
        "marks": [annotations.get(key) for key in MARKS],
        "retired": site.api.get(site.cache.path)["status"]["retired"],
        "gpu": site.in_pod("gpu", "list_dev.sh"),
    }


def assert_todays_cleanup_changes_nothing(site, before):
    """The old agents do not know its requests."""
    command = [BINARY, "cleanup", "--evict", "--timeout", "8s", "--kubeconfig", site.cluster.kubeconfig]
    result = subprocess.run(command, env={}, capture_output=True, text=True)
    assert result.returncode == 1 and "gave up" in result.stderr, result.stderr
    assert not any("deletionTimestamp" in each["metadata"] for each in site.pods().values())
    assert state_of(site) == before


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder, old_binary = tmp_path_factory.mktemp("upgrade"), RELEASE / "build/nodesteward"
    with uninstalled_site(folder, old_binary) as site, contextlib.ExitStack() as report:
        report.callback(site.print_logs)
        site.upgrade(values(), RELEASE / "deploy/chart")
        start_all_jobs(site)
        site.api.patch(site.cache.path, {"spec": {"replicas": 3}})
        site.wait_until_ready({"cache-2-0"})
        retire = ["cache", "retire", "cache", "cache-2", "--wait", "-n", WORK, "--kubeconfig", site.cluster.kubeconfig]
        subprocess.run([old_binary, *retire], check=True)
        site.cluster.kubectl("delete", "jobs", "--all", "--cascade=foreground", "--namespace", WORK)
        runtime = example("alluxio.yaml")
        runtime["spec"]["replicas"] = 1
        site.api.create(f"{OURS}/namespaces/default/alluxioruntimes", runtime)
        wait_for("Alluxio's pods", lambda: len(alluxio_pods(site)) == 2)
        assert site.node(IDLE)["spec"]["unschedulable"]
        before = state_of(site)
        assert_todays_cleanup_changes_nothing(site, before)

        site.helm(
            "upgrade", "nodesteward", ROOT / "deploy/chart", "--reuse-values", "--set", f"image.tag={NEXT_VERSION}"
        )
        assert site.our_images()[0].endswith(NEXT_VERSION)
        wait_for("the new controller to taint the held node", lambda: not site.node(IDLE)["spec"].get("unschedulable"))
        yield site, before


def test_no_pod_is_restarted_and_nothing_is_lost(upgraded):
    site, before = upgraded
    assert_all_five_jobs_work(site)
    assert is_closed(site.node(IDLE))
    assert state_of(site) == before
    assert site.refusals() == []
    assert [each for each in site.steward("doctor")["findings"] if each["severity"] == "problem"] == []


def test_a_new_pod_gets_another_device_and_the_held_node_is_still_ours_to_reopen(upgraded):
    site, before = upgraded
    second = example("pod-gpu.yaml")
    second["metadata"]["name"] = "second"
    site.start(second)
    assert site.in_pod("second", "list_dev.sh") not in ([], before["gpu"])

    site.api.create(PODS, pod("needs-idle", nodeSelector={"kubernetes.io/hostname": IDLE}))
    site.wait_until_ready({"needs-idle"})
    assert state_of(site)["containers"].items() >= before["containers"].items()
