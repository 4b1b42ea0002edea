"""With each right taken away in turn, the other jobs go on, and `doctor` names the right and its jobs."""

import re

import pytest
from profile_scene import path_of
from rbac_scene import JOBS, LIST, Installation, Right
from rbac_tasks import AgentWork, ControllerWork

from support.api_proxy import api_proxy_for, refuse
from support.claim_tools import SLOT_CLASS, condition, profile
from support.harness import wait_for
from support.informers import wait_for_cache

OURS, DRA = "nodesteward.dev", "resource.k8s.io"
VOLUMES = Right("controller", "list", "persistentvolumes")
POOLS = Right("controller", "list", "spiderippools", "spiderpool.spidernet.io")
# The kinds that several jobs share, and so could stop too many. The other permissions take turns.
USUAL = {
    Right("controller", "list", "nodes"),
    Right("controller", "watch", "pods"),
    Right("controller", "list", "nodereports", OURS),
    Right("controller", "list", "nodeheartbeats", OURS),
    Right("controller", "list", "cordonpolicies", OURS),
    Right("controller", "list", "claimprofiles", OURS),
    Right("controller", "list", "resourceclaimtemplates", DRA),
    Right("controller", "list", "resourceclaims", DRA),
    Right("controller", "list", "deviceclasses", DRA),
    Right("controller", "list", "namespaces"),
    Right("controller", "list", "poddisruptionbudgets", "policy"),
    Right("controller", "list", "cacheworkersets", OURS),
    Right("controller", "create", "events", "events.k8s.io"),
    Right("controller", "watch", "mutatingwebhookconfigurations", "admissionregistration.k8s.io"),
    Right("controller", "list", "limitranges"),
    Right("controller", "get", "leases", "coordination.k8s.io"),
    Right("agent", "list", "claimprofiles", OURS),
    Right("agent", "list", "nodes"),
    Right("agent", "patch", "nodes/status"),
}


@pytest.fixture(scope="module")
def installation(control_plane):
    return Installation(control_plane)


def assert_doctor_names(installation, right):
    named = set()
    for finding in installation.findings("doctor", "rights"):
        assert (finding["severity"], finding["subjects"]) == ("problem", [f"steward/nodesteward-{right.daemon}"])
        verb, resource, jobs = re.fullmatch(r".* may not (\w+) (\S+), which stops (.*)", finding["message"]).groups()
        assert verb == right.verb
        assert resource in (right.resource, f"{right.resource}.{right.group}")
        named.update(jobs.split("; "))
    assert named == {LIST[right.daemon]["jobs"][job]["does"] for job in JOBS[right]}


@pytest.mark.parametrize("work", [ControllerWork, AgentWork], ids=["controller", "agent"])
def test_with_all_rights_every_task_is_done_and_nothing_is_missed(installation, work):
    with work(installation) as daemon:
        daemon.start().see_all_done_but(set())
        assert installation.findings("doctor", "rights") == []


@pytest.mark.parametrize(
    "right",
    [pytest.param(right, marks=[] if right in USUAL else [pytest.mark.soak("missing-permission")]) for right in JOBS],
    ids=str,
)
def test_a_missing_right_stops_only_its_jobs_and_doctor_names_them(installation, right):
    work = ControllerWork if right.daemon == "controller" else AgentWork
    with installation.taken_away(right), work(installation) as daemon:
        daemon.start().see_all_done_but(JOBS[right])
        assert_doctor_names(installation, right)


def test_without_volumes_nodes_are_only_reopened_and_that_shows_until_the_right_is_back(installation):
    blocked = 'nodesteward_controller_blocked{controller="cordoning",resource="persistentvolumes"}'
    with ControllerWork(installation) as work:
        with installation.taken_away(VOLUMES):
            work.start().see_all_done_but({"cordoning"})
            wait_for("the idle node to be passed over", lambda: work.reason_for("idle") == "Postponed")
            assert not work.is_cordoned("idle")
            assert {name for name in work.controller.metrics() if "_blocked" in name} == {blocked}
            assert "a job is blocked: cordoning cannot list persistentvolumes" in work.controller.log()
            (finding,) = wait_for("status to say so", lambda: installation.findings("status", "controller"))
            assert re.search("cordoning cannot list persistentvolumes: .* forbidden", finding["message"])
            assert_doctor_names(installation, VOLUMES)
        wait_for("the cordon", lambda: work.is_cordoned("idle"))
        assert blocked not in work.controller.metrics()
        wait_for("status to say no more", lambda: not installation.findings("status", "controller"))


def test_a_watch_of_volumes_that_breaks_later_stops_only_cordoning(installation):
    with api_proxy_for(installation.plane) as api_proxy, ControllerWork(installation) as work:
        work.start(api_proxy.kubeconfig)
        watch = wait_for("the watch", lambda: api_proxy.open_watch("persistentvolumes"))
        api_proxy.when(lambda request: request.path.endswith("/persistentvolumes"), refuse(500, "InternalError"))
        watch.cut()
        wait_for_cache(work.controller, "live", "persistentvolumes", 0)
        work.see_all_done_but({"cordoning"})
        wait_for("the idle node to be passed over", lambda: work.reason_for("idle") == "Postponed")


def test_only_a_profile_that_needs_a_forbidden_kind_says_so_and_it_keeps_its_template(installation):
    def wait_for_reason(reason):
        wait_for(reason, lambda: condition(work.profile("pooled"), "Ready").get("reason") == reason)
        return work.profile("pooled")

    with ControllerWork(installation) as work:
        with installation.taken_away(POOLS):
            work.start().see_all_done_but({"profile-pools"})
            ready = condition(wait_for_reason("CannotList"), "Ready")
            assert ready["status"] == "False"
            assert re.search("cannot list spiderippools: .* forbidden", ready["message"])
            assert_doctor_names(installation, POOLS)
        wait_for("the template", lambda: work.is_served("pooled"))
        revisions = work.profile("pooled")["status"]["revisions"]
        with installation.taken_away(POOLS):
            work.restart()
            assert wait_for_reason("CannotList")["status"]["revisions"] == revisions
            assert work.template("pooled")
            assert work.is_served("bridged")


def test_a_list_that_fails_for_another_reason_leaves_a_ready_profile_ready(installation):
    with api_proxy_for(installation.plane) as api_proxy, ControllerWork(installation) as work:
        wait_for("the profile", work.start().serve_a_profile_with_a_pool())
        api_proxy.when(lambda request: request.lists("spiderippools"), refuse(500, "InternalError"))
        work.restart(api_proxy.kubeconfig)
        work.create(profile(work.key("later"), networks=["pooled"]))
        wait_for("the cause", lambda: condition(work.profile("later"), "Ready").get("reason") == "CannotList")
        assert work.is_served("pooled")


def test_without_profiles_other_classes_are_kept_and_that_of_the_slots_is_not_deleted(installation):
    slots = path_of("DeviceClass", SLOT_CLASS)
    with ControllerWork(installation) as work:
        work.start().serve_a_plain_profile()
        uid = wait_for("the slots' class", lambda: work.api.find(slots))["metadata"]["uid"]
        with installation.taken_away(Right("controller", "list", "claimprofiles", OURS)):
            work.restart()
            wait_for("a resource's class", work.make_a_device_class())
            assert work.api.find(slots)["metadata"]["uid"] == uid
