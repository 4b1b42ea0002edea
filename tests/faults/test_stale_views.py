"""One watch falls silent at the worst moment, while the others go on. Leaving a world checks the invariants."""

import contextlib
import time

import pytest
from alluxio_scene import dataset
from api_faults import Fault, hold_back, resource_of
from api_front import refuse
from cache_tools import BUILT_IN_TYPES, is_ready
from cleanup_command import cleanup
from fronted import cache, front_of, wait_for_cache, wait_until_ready
from history import key_of
from invariants import CORDONED_AT, CORDONED_BY, is_cordoned
from plane import Controller, timestamp
from stories import BUSY, CACHE_NODES, web_pod, worker_set
from world import World, path_of

pytestmark = pytest.mark.soak

SHORT_LEASE = ("--lease-duration", "6s")
RENEWALS_A_SECOND = 15 / 2 / 6
# A controller waits five seconds for a write to show, or to ask again for an eviction.
PAST_ITS_PATIENCE = 8


@pytest.fixture
def stage(world_plane, tmp_path):
    return World(world_plane, tmp_path)


def start_controller(world):
    subject = world.add_subject(Controller, Fault(), SHORT_LEASE).start()
    wait_until_ready(subject.daemon)
    return subject


def let_it_lead(world, subject, seconds):
    def renewals():
        return sum((r.method, resource_of(r), r.status) == ("PUT", "leases", 200) for r in subject.front.requests)

    enough = renewals() + seconds * RENEWALS_A_SECOND
    world.wait_for("it to lead for a while", lambda: renewals() >= enough)


@pytest.fixture
def silence(stage, injected):
    @contextlib.contextmanager
    def silence(subject, resource):
        """After the block the watch resumes where it was."""
        watch = stage.wait_for(f"a watch of {resource}", lambda: subject.front.open_watch(resource))
        watch.muted = True
        injected["watch silenced"] += 1
        yield
        watch.cut()

    return silence


def add_three_idle_nodes(world):
    for name, cpu in (("a", "100m"), ("b", "200m"), ("c", "300m")):
        world.add_node(name, "idle", cpu)


def cordon_one_and_make_another_the_emptiest(world):
    world.add_policy("idle", minSchedulableNodes=2)
    (first,) = world.wait_for("a cordon", lambda: world.cordoned("idle"))
    world.report_use(first, "400m")


def wait_for_one_cordon(world):
    world.wait_for("the status to agree", lambda: world.status("policies", "idle").get("cordoned") == 1)
    assert len(world.cordoned("idle")) == 1


@pytest.mark.parametrize("answer", ["200", "504", "none"])
def test_the_floor_holds_while_our_own_cordon_does_not_show(stage, silence, answer):
    def apply_and_answer(exchange):
        real = subject.relay.fetch(exchange)
        {"200": lambda _: exchange.reply(*real), "504": refuse(504), "none": type(exchange).hang}[answer](exchange)

    with stage as world:
        add_three_idle_nodes(world)
        subject = start_controller(world)
        rule = subject.front.when(lambda r: (r.method, resource_of(r)) == ("PATCH", "nodes"), apply_and_answer, times=1)
        with silence(subject, "nodes"):
            cordon_one_and_make_another_the_emptiest(world)
            let_it_lead(world, subject, PAST_ITS_PATIENCE + (10 if answer == "none" else 0))
        assert rule.left == 0
        world.invariants.check()
        wait_for_one_cordon(world)


def test_the_floor_holds_when_a_standby_that_missed_a_cordon_takes_over(stage, silence):
    with stage as world:
        add_three_idle_nodes(world)
        leader = start_controller(world)
        leader.daemon.wait_for_log("leading as")
        standby = start_controller(world)
        with silence(standby, "nodes"):
            cordon_one_and_make_another_the_emptiest(world)
            leader.terminate()
            let_it_lead(world, standby, 3)
        world.invariants.check()
        wait_for_one_cordon(world)


@pytest.mark.parametrize("unseen", ["nodes", "cordonpolicies"])
def test_a_drain_that_an_admin_has_called_off_evicts_nothing_more(stage, silence, unseen):
    with stage as world:
        world.add_node("idle", "drain")
        world.add_node("busy", "drain", BUSY)
        world.add("pods", web_pod("stays", nodeName="idle"))
        world.run_pods()
        subject = start_controller(world)
        budget = subject.front.when(lambda r: resource_of(r) == "pods/eviction", refuse(429, "TooManyRequests"))
        world.add_policy("drain", minSchedulableNodes=1, drain=True)
        subject.daemon.wait_for_log("cannot evict pod web/stays")
        with silence(subject, unseen):
            if unseen == "nodes":
                world.edit("nodes", "idle", spec={"taints": None})
            else:
                world.edit("policies", "drain", spec={"drain": False})
            budget.lift()
            let_it_lead(world, subject, PAST_ITS_PATIENCE)


def test_a_worker_that_started_unseen_is_drained_all_the_same(stage, silence):
    with stage as world:
        for name in CACHE_NODES:
            world.add_node(name, "cache", BUSY)
        world.run_pods()
        subject = start_controller(world)
        sets = {kind.replace("_", "-"): kind for kind in BUILT_IN_TYPES}
        stay = {name: [f"{name}-0", f"{name}-1"] for name in sets} | {"daemonset": CACHE_NODES[:2]}
        with silence(subject, "pods"):
            for name, kind in sets.items():
                world.create("sets", name, "caches", spec=worker_set(kind))
            world.wait_for("nine ready workers", lambda: sum(map(is_ready, world.all("pods").values())) == 9)
            last = [key for key, pod in world.all("pods").items() if pod["spec"]["nodeName"] == CACHE_NODES[2]]
            world.invariants.choose("caches/per-worker-2-0", "caches/statefulset-2", *last)
            for name in sets:
                spec = {"retire": CACHE_NODES[2:]} if name == "daemonset" else {"replicas": 2}
                world.edit("sets", f"caches/{name}", spec=spec)
            let_it_lead(world, subject, 3)
        for name in sets:
            world.wait_for_workers(name, stay[name])


def watch_until_live(controller):
    """How many nodes it had when it first called that cache live."""
    deadline = time.monotonic() + 30
    while not (metrics := controller.metrics())['nodesteward_cache_live{resource="nodes"}']:
        assert time.monotonic() < deadline, "the cache never became live"
        time.sleep(0.01)
    return metrics['nodesteward_cache_objects{resource="nodes"}']


def test_a_cache_is_not_live_before_its_backlog_has_come(stage, silence):
    with stage as world:
        subject = start_controller(world)
        with silence(subject, "nodes"):
            broken = subject.front.when(lambda r: r.watches("nodes"), refuse(502))
            world.add_node("missed", "none")
        wait_for_cache(subject.daemon, "live", "nodes", 0)
        # The response's head comes at once.
        subject.front.when(lambda r: r.watches("nodes"), lambda exchange: hold_back(subject, exchange, 0.3))
        broken.lift()
        assert watch_until_live(subject.daemon) == 1


def test_a_cache_is_not_live_while_its_relist_is_throttled(stage, silence):
    with stage as world:
        subject = start_controller(world)
        with silence(subject, "nodes"):
            subject.front.when(lambda r: r.watches("nodes"), refuse(410, "Expired"), times=1)
            throttle = subject.front.when(lambda r: r.lists("nodes"), refuse(429, retry_after=1), times=2)
            world.add_node("missed", "none")
        world.wait_for("a throttled list", lambda: throttle.left < 2)
        assert watch_until_live(subject.daemon) == 1
        assert cache(subject.daemon, "lists_total", "nodes") == 2


def test_a_stray_404_on_the_first_list_of_policies_lifts_no_cordon(stage):
    with stage as world:
        add_three_idle_nodes(world)
        first = start_controller(world)
        world.add_policy("idle", minSchedulableNodes=2)
        wait_for_one_cordon(world)
        first.terminate()
        before = len(world.history.changes())

        second = world.add_subject(Controller, Fault(), SHORT_LEASE)
        lost = second.front.when(lambda r: r.lists("cordonpolicies"), refuse(404, "NotFound"), times=3)
        let_it_lead(world, second.start(), 4)
        assert lost.left == 0
        since = [change.object for change in world.history.changes()[before:] if change.kind == "nodes"]
        assert all(is_cordoned(node) for node in since if node["metadata"]["name"] == "a")
        assert world.cordoned("idle") == {"a"}


def test_a_master_waits_for_a_dataset_that_the_watch_has_not_shown(stage, silence):
    with stage as world:
        subject = start_controller(world)
        # Datasets are followed from the first runtime on.
        world.create("runtimes", "first", "caches", spec={"mounts": []})
        with silence(subject, "datasets"):
            given = dataset(mounts=[{"name": "data", "mountPoint": "local:///mnt/data"}])
            world.api.create(path_of("datasets", "caches"), given)
            world.create("runtimes", "lake", "caches", spec={})
            let_it_lead(world, subject, 5)
        world.wait_for("the master", lambda: world.get("statefulsets", "caches/lake-master"))
        masters = [
            each.object
            for each in world.history.changes()
            if (each.kind, key_of(each.object)) == ("statefulsets", "caches/lake-master")
        ]
        assert masters and all("/mnt/data" in str(master["spec"]) for master in masters)


def test_cleanup_reopens_a_node_that_its_watch_has_not_shown(stage, injected):
    def cordon_as_the_controller(name):
        marks = {CORDONED_BY: "idle", CORDONED_AT: timestamp()}
        patch = {"metadata": {"annotations": marks}, "spec": {"unschedulable": True}}
        world.api.patch(f"/api/v1/nodes/{name}?fieldManager=nodesteward", patch)

    def cordon_and_say_nothing(exchange):
        cordon_as_the_controller("late")
        exchange.begin_stream()
        exchange.hang()

    with stage as world, front_of(world.plane) as front:
        for name in ("early", "late", "open", "open-too"):
            world.plane.create_node(name, labels={"pool": "idle"})
        cordon_as_the_controller("early")
        rule = front.when(lambda r: r.watches("nodes"), cordon_and_say_nothing, times=1)
        cleanup(front, status=0, timeout="15s")
        assert rule.left == 0
        injected["watch silenced"] += 1
        assert not any(is_cordoned(node) for node in world.api.get("/api/v1/nodes")["items"])
