"""Between its NodeReports a settled agent writes only its NodeHeartbeat, and every reader goes by that."""

import json
import shutil
import subprocess

import pytest

from support.api_proxy import api_proxy_for, refuse
from support.claim_tools import manifest
from support.cleanup_command import cleanup_json
from support.control_plane import OURS, timestamp
from support.harness import BINARY, is_closed
from support.reclaim_tools import GI, LENT_AT, amount, pod
from support.staged_host import MEMORY_KIB
from support.staged_node import staged_nodes

REPORTS, HEARTBEATS = f"{OURS}/nodereports", f"{OURS}/nodeheartbeats"
PERCENT = MEMORY_KIB * 1024 // 100


@pytest.fixture
def add_node(control_plane, crds):
    with staged_nodes(control_plane) as add:

        def add_node(name="settled", report_interval="1h"):
            node = add(name)
            node.intervals += ["--full-report-interval", report_interval] if report_interval else []
            return node

        yield add_node
    control_plane.api.delete(HEARTBEATS)


def heartbeat(node):
    return node.api.find(f"{HEARTBEATS}/{node.name}")


def wait_for_heartbeats(node, count):
    """Until that many in a row have confirmed one report, which it returns."""
    seen = {}

    def confirmed():
        status = heartbeat(node).get("status")
        if status and status["observedAt"] > status["reportObservedAt"]:
            seen.setdefault(status["reportObservedAt"], set()).add(status["observedAt"])
        report = node.report()
        return len(seen.get(report.get("observedAt"), ())) >= count and report

    return node.wait_for(f"{count} heartbeats for one report", confirmed)


def add_policy(node, **spec):
    head = {"apiVersion": "nodesteward.dev/v1alpha1", "kind": "CordonPolicy", "metadata": {"name": "p"}}
    node.api.create(f"{OURS}/cordonpolicies", head | {"spec": {"minSchedulableNodes": 0, "maxCordoned": 1, **spec}})


def used_memory(status):
    return int(amount(status["usage"]["memory"]))


def about_heartbeats(request):
    return "/nodeheartbeats" in request.path


def test_a_small_change_of_usage_is_in_the_heartbeat_and_a_large_one_in_the_report(add_node):
    node = add_node()
    web = node.run_pod(pod("web"), memory=GI)
    node.start_agent(enabled=False)
    settled = wait_for_heartbeats(node, 3)
    assert settled["fullReportInterval"] == "1h"
    assert "managedFields" not in heartbeat(node)["metadata"]

    web.use(memory=5 * GI)
    node.wait_for("the new usage", lambda: used_memory(heartbeat(node)["status"]) == used_memory(settled) + 4 * GI)
    assert wait_for_heartbeats(node, 2) == settled

    web.use(memory=21 * GI)
    node.wait_for("a new report", lambda: used_memory(node.report()) == used_memory(settled) + 20 * GI)


def test_by_default_the_agent_uses_heartbeats(add_node):
    node = add_node()
    node.intervals = []
    node.start_agent(enabled=False)
    node.wait_for("the heartbeat", lambda: heartbeat(node))
    assert node.report()["fullReportInterval"] == "10m"


def test_the_report_is_written_again_after_its_interval(add_node):
    node = add_node(report_interval="5s")
    node.start_agent(enabled=False)
    first = wait_for_heartbeats(node, 2)
    node.wait_for("the next report", lambda: node.report()["observedAt"] != first["observedAt"], timeout=15)


def test_with_a_short_interval_alone_each_report_is_whole(add_node):
    node = add_node(report_interval=None)
    node.start_agent(enabled=False)
    node.wait_for_reports(3)
    assert "fullReportInterval" not in node.report()
    assert heartbeat(node) == {}


@pytest.mark.parametrize("deleted", [REPORTS, HEARTBEATS], ids=["report", "heartbeat"])
def test_what_is_deleted_comes_back_before_the_next_report_is_due(add_node, deleted):
    node = add_node()
    node.start_agent(enabled=False)
    wait_for_heartbeats(node, 1)
    before = heartbeat(node)["metadata"]["uid"]
    node.api.delete(f"{deleted}/{node.name}")
    # The garbage collector looks for new kinds only every 30 s.
    node.wait_for("a new heartbeat", lambda: heartbeat(node).get("metadata", {}).get("uid", before) != before, 90)
    wait_for_heartbeats(node, 1)
    (owner,) = heartbeat(node)["metadata"]["ownerReferences"]
    assert owner["uid"] == node.api.get(f"{REPORTS}/{node.name}")["metadata"]["uid"]


@pytest.mark.parametrize(("code", "words"), [(403, "as the test wished"), (404, "its CRD is not installed")])
def test_an_agent_that_cannot_write_heartbeats_writes_reports_until_it_can(add_node, code, words):
    node = add_node(report_interval="8s")
    api_proxy = node.cleanup.enter_context(api_proxy_for(node.plane))
    node.start_agent(kubeconfig=api_proxy.kubeconfig, enabled=False)
    wait_for_heartbeats(node, 1)

    rule = api_proxy.when(about_heartbeats, refuse(code))
    node.agent.wait_for_log(f"cannot write the NodeHeartbeat.*{words}")
    node.wait_for("a report that promises no heartbeat", lambda: "fullReportInterval" not in node.report())
    node.wait_for_reports(2)
    rule.left = 0
    assert wait_for_heartbeats(node, 2)["fullReportInterval"] == "8s"


def test_a_passing_fault_does_not_stop_the_heartbeats_until_the_next_report_is_due(add_node):
    node = add_node()
    api_proxy = node.cleanup.enter_context(api_proxy_for(node.plane))
    rule = api_proxy.when(about_heartbeats, refuse(500))
    node.start_agent(kubeconfig=api_proxy.kubeconfig, enabled=False)
    node.agent.wait_for_log("cannot write the NodeHeartbeat")
    rule.left = 0
    wait_for_heartbeats(node, 2)


def test_the_last_batch_pods_end_is_reported_at_once(add_node):
    node = add_node()
    batch = node.run_pod(pod("batch", qos="reclaimed_cores"))
    node.start_agent(policy="canonical")
    node.wait_for("the pod", lambda: node.reclaim().get("batch", {}).get("pods") == 1)
    node.api.delete(f"{node.pods}/batch")
    wait_for_heartbeats(node, 2)
    shutil.rmtree(batch.parent.folder(""))
    node.wait_for("its end", lambda: not node.reclaim().get("batch", {}).get("pods"))


def test_no_heartbeat_confirms_a_report_that_could_not_be_updated(add_node):
    node = add_node()
    web = node.run_pod(pod("web"))
    api_proxy = node.cleanup.enter_context(api_proxy_for(node.plane))
    node.start_agent(kubeconfig=api_proxy.kubeconfig, enabled=False)
    wait_for_heartbeats(node, 1)

    api_proxy.when(lambda request: "/nodereports" in request.path, refuse(403))
    web.use(memory=20 * PERCENT)
    node.agent.wait_for_log("cannot write the NodeReport")
    seen = len(api_proxy.requests)
    node.wait_for("more tries", lambda: sum("/nodereports" in each.path for each in api_proxy.requests[seen:]) >= 3)
    assert not any(map(about_heartbeats, api_proxy.requests[seen:]))


def test_the_controller_tells_a_settled_agent_from_one_that_has_stopped(add_node, start_controller):
    alive, stopped = add_node("alive"), add_node("stopped")
    controller = start_controller()
    for node in (alive, stopped):
        node.set_kubelet_version("v1.34.3")
        node.start_agent(policy="canonical")
    for node in (alive, stopped):
        node.wait_for_cores(48)
    settled = wait_for_heartbeats(alive, 4)
    wait_for_heartbeats(stopped, 1)

    stopped.agent.kill()
    stopped.wait_for("the resources to go", lambda: stopped.traces() == {LENT_AT}, timeout=30)
    stopped.wait_for_event(stopped.node(), "OfferWithdrawn")
    assert (alive.published(), alive.report()) == (48000, settled)
    assert controller.metrics()["nodesteward_reclaim_withdrawals_total"] == 1


def test_cordoning_goes_by_the_usage_and_time_of_heartbeats(add_node, start_controller):
    node = add_node()
    node.host.daemons.use(memory=32 * PERCENT)
    node.start_agent(enabled=False)
    settled = wait_for_heartbeats(node, 2)
    add_policy(node, idleFor="3s", checkInterval="1s", memoryThreshold=30)
    start_controller()
    node.wait_for("a plan", lambda: "Busy" in str(node.api.get(f"{OURS}/cordonpolicies/p").get("status")))

    node.host.daemons.use(memory=29 * PERCENT)
    node.wait_for("the cordon", lambda: is_closed(node.node()))
    assert node.report() == settled


@pytest.mark.parametrize(
    ("heartbeat_age", "may_list", "agent", "code"),
    [(30, True, "ok", "Idle"), (240, True, "silent", "NoUsage"), (240, False, "ok", "Busy")],
    ids=["recent", "old", "unknown"],
)
def test_the_commands_read_heartbeats_where_they_may(add_node, heartbeat_age, may_list, agent, code):
    node = add_node()
    reported = timestamp(540)
    node.api.create(REPORTS, manifest("NodeReport", node.name))
    status = {"observedAt": reported, "fullReportInterval": "10m", "usage": {"cpu": "16", "memory": "1Gi"}}
    node.api.patch(f"{REPORTS}/{node.name}/status", {"status": status})
    status = {"observedAt": timestamp(heartbeat_age), "reportObservedAt": reported}
    status["usage"] = {"cpu": "14", "memory": "1Gi"}
    node.api.create(HEARTBEATS, manifest("NodeHeartbeat", node.name, status=status))
    add_policy(node, idleFor="0s")

    with api_proxy_for(node.plane) as api_proxy:
        api_proxy.when(lambda request: not may_list and about_heartbeats(request), refuse(403))

        def printed(*words):
            command = [BINARY, *words, "-o", "json", "--kubeconfig", api_proxy.kubeconfig]
            return json.loads(subprocess.check_output(command))

        assert [each["agent"] for each in printed("status")["nodes"]] == [agent]
        assert [each["code"] for each in printed("plan")["nodes"]] == [code]
        assert printed("explain", "node", node.name)["cordon"]["code"] == code


def test_cleanup_finishes_for_a_user_who_may_not_list_heartbeats(add_node):
    node = add_node()
    node.start_agent(enabled=False)
    wait_for_heartbeats(node, 1)
    with api_proxy_for(node.plane) as api_proxy:
        api_proxy.when(about_heartbeats, refuse(403))
        assert cleanup_json(api_proxy, status=0)["done"]
    assert node.report() == {}
