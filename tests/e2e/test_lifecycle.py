"""All five jobs at once from the chart: install, upgrade, roll back, uninstall. Each test builds on those before it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import memcached_keys
import pytest
import yaml
from cache_tools import WorkerSet, create_namespace, example_spec, is_ready
from chart_tools import OURS as OUR_PODS
from chart_tools import Chart, load_image
from claim_tools import claim_pod, install_crds, macvlan, profile
from cordon_scene import METRICS, METRICS_CRD
from harness import BINARY, NODES, ROOT, Cluster, CommandError, is_closed, wait_for
from plane import OURS, ApiError, ControlPlane, timestamp
from reclaim_node import IS_V2, LendingNode, PodCgroup, cgroup_file
from reclaim_tools import CPU, MEMORY, MI, amount, pod

NAMESPACE = "nodesteward"
WORK = "work"
PODS = f"/api/v1/namespaces/{WORK}/pods"
BUSY, IDLE = NODES
GPU, FPGA = "huawei.com/gpu", "huawei.com/fpga"
HOLDERS = {"gpu", "annotated", "annotated-batch"}
WORKERS = {"cache-0-0", "cache-1-0"}
VERSION = (ROOT / "VERSION").read_text().strip()
NEXT_VERSION = f"{VERSION}-next"
KEYS = {f"key{n}": f"value {n}" for n in range(10)}
# What the kubelet writes for itself once it has served a pod, a device plugin or a claim.
KUBELETS_OWN = {
    f"/var/lib/kubelet/{name}"
    for name in (
        "actuated_pods_state",
        "allocated_pods_state",
        "device-plugins/kubelet_internal_checkpoint",
        "dra_manager_state",
    )
}


def example(name):
    return yaml.safe_load((ROOT / "examples" / name).read_text())


def values():
    gpu = example("values-mock.yaml")["agent"]["config"]["devices"][0] | {"cdi": True}
    fpga = {"name": "fpga", "api": "dra", "groups": [{"paths": [{"path": "/dev/fpga0"}]}]}
    # The floor of canonical lends the same however busy this machine is, and nothing starves at 0.
    settings = {"interval": "3s", "floor": {"cpu": os.cpu_count(), "memory": "1Gi"}, "starvedBelow": 0}
    return {
        "agent": {
            "config": {"domain": "huawei.com", "devices": [gpu, fpga]},
            # Nodes share the machine's counters, so the idle one must not be judged by its own agent's measure.
            "poolLabel": "kubernetes.io/hostname",
            "pools": {IDLE: {"config": {"reclaim": {"enabled": False}}}},
            "report": {"interval": "3s"},
        },
        "controller": {"leaseDuration": "6s"},
        "reclaim": {"enabled": True, "policy": "canonical", "settings": settings},
        "cache": {"enabled": True},
        "webhook": {"enabled": True},
    }


class Site(Chart):
    """A cluster, the release in it, and the user's pods."""

    def __init__(self, plane):
        super().__init__(plane, NAMESPACE)
        self.api = plane.api
        self.busy = LendingNode(plane, plane.api, WORK)
        spec = example_spec() | {"replicas": len(WORKERS)}
        spec["template"]["spec"]["nodeSelector"] = {"kubernetes.io/hostname": BUSY}
        self.cache = WorkerSet(plane, WORK, "cache", spec)

    def helm(self, *args):
        return self.cluster.helm(*args, "--namespace", NAMESPACE)

    def steward(self, *args):
        command = [BINARY, *args, "--kubeconfig", self.cluster.kubeconfig, "--output", "json"]
        return json.loads(subprocess.run(command, env={}, stdout=subprocess.PIPE, timeout=120).stdout)

    def node(self, name):
        return self.api.get(f"/api/v1/nodes/{name}")

    def pods(self):
        return {each["metadata"]["name"]: each for each in self.api.get(PODS)["items"]}

    def start(self, *manifests):
        for manifest in manifests:
            manifest["spec"]["nodeSelector"] = {"kubernetes.io/hostname": BUSY}
            self.api.create(PODS, manifest)
        self.wait_until_ready({manifest["metadata"]["name"] for manifest in manifests})

    def wait_until_ready(self, names):
        wait_for(f"{names} to run", lambda: names <= {name for name, each in self.pods().items() if is_ready(each)}, 90)

    def containers(self):
        """By pod, all that would differ had it been replaced, restarted or told to go."""
        return {
            name: [each["metadata"]["uid"], is_ready(each)]
            + [(status["containerID"], status["restartCount"]) for status in each["status"]["containerStatuses"]]
            for name, each in self.pods().items()
        }

    def in_pod(self, name, script):
        return self.cluster.kubectl("exec", name, "--namespace", WORK, "--", "sh", "-ec", script).split()

    def ask_cache(self, verb, given):
        addresses = [self.pods()[name]["status"]["podIP"] for name in WORKERS]
        client = (sys.executable, "-IS", Path(memcached_keys.__file__), verb)
        answers = self.cluster.on(BUSY, *client, stdin=json.dumps(dict.fromkeys(addresses, given)))
        return list(json.loads(answers).values())

    def converts_batch_pods(self):
        trial = example("pod-annotated-batch.yaml")
        trial["metadata"]["name"] = "trial"
        return CPU in self.api.create(f"{PODS}?dryRun=All", trial)["spec"]["containers"][0]["resources"]["limits"]

    def our_images(self):
        """Once all four of our pods are ready and run one image: its name and ID."""

        def settled():
            ours = self.api.get(f"/api/v1/namespaces/{NAMESPACE}/pods")["items"]
            if len(ours) != 4 or not all(map(is_ready, ours)):
                return None
            images = {
                (p["spec"]["containers"][0]["image"], p["status"]["containerStatuses"][0]["imageID"]) for p in ours
            }
            return len(images) == 1 and images.pop()

        self.kubectl("rollout", "status", "daemonset,deployment", "--selector", OUR_PODS, "--timeout=120s")
        return wait_for("our pods to settle", settled)

    def node_objects(self):
        def essence(node):
            marks = {key: node["metadata"].get(key, {}) for key in ("labels", "annotations")}
            return marks | {"spec": node["spec"]} | {key: node["status"][key] for key in ("capacity", "allocatable")}

        return {name: essence(self.node(name)) for name in NODES}

    def node_files(self):
        folders = "/var/lib/kubelet /run/cdi /etc/cdi /run/k8s.cni.cncf.io"
        script = f"find $(ls -d {folders}) -path /var/lib/kubelet/pods -prune -o ! -type d -print"
        return {name: set(self.cluster.on(name, "sh", "-ec", script).split()) - KUBELETS_OWN for name in NODES}

    def cgroup_settings(self, name):
        """Those of a pod and of its containers, by file, and their processes' OOM scores and scheduling."""
        cgroup = PodCgroup(self.busy, self.pods()[name])
        knobs = ("idle", "quota", "period", "limit", "wanted cpus")
        files = [cgroup_file(knob, cgroup.folder + below) for knob in knobs for below in ("", "/*")]
        weight = cgroup_file("idle", cgroup.folder).replace("cpu.idle", "cpu.weight" if IS_V2 else "cpu.shares")
        lines = self.busy.shell(f"grep -H '' {' '.join(files)} {weight}").splitlines()
        return dict(line.split(":", 1) for line in lines) | {"processes": cgroup.standings()}

    def nodes(self):
        return {"objects": self.node_objects(), "files": self.node_files(), "cgroups": self.cgroup_settings("survivor")}


@contextlib.contextmanager
def cluster_of_its_own():
    """What other tests leave on their nodes would blur what this one leaves."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLUSTER_STATE", os.environ.get("CLUSTER_STATE", "/var/lib/nodesteward-cluster") + "-lifecycle")
        try:
            Cluster().script("up", str(len(NODES)))
            yield
        finally:
            Cluster().script("down")


def load_next_image(cluster, folder):
    binary = Path(shutil.copy(BINARY, folder))
    with binary.open("ab") as end:
        end.write(b"next")
    subprocess.run([ROOT / "scripts/image", binary, folder / "next.tar"], check=True)
    cluster.script("load", folder / "next.tar")
    for node in NODES:
        names = [f"localhost/nodesteward:{version}" for version in (VERSION, NEXT_VERSION)]
        cluster.on(node, "ctr", "--namespace", "k8s.io", "images", "tag", *names)


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """Before the install, with a batch pod that is older than we are and will outlive us."""
    folder = tmp_path_factory.mktemp("lifecycle")
    with cluster_of_its_own(), contextlib.ExitStack() as cleanup:
        site = Site(ControlPlane(folder, cleanup))
        # In this order, since both archives have the same name until the first is tagged.
        load_next_image(site.cluster, folder)
        load_image(site.cluster)
        site.cluster.script("load-memcached")
        site.busy.run(BINARY, "mockdev")
        site.busy.run("mknod", "-m", "666", "/dev/fpga0", "c", "1", "3")
        install_crds(site.cluster, [example("networks/multus-crd.yaml"), METRICS_CRD])
        create_namespace(site.api, NAMESPACE)
        create_namespace(site.api, WORK)
        site.api.patch(f"/api/v1/namespaces/{WORK}", {"metadata": {"labels": {"nodesteward.dev/webhook": "required"}}})
        site.start(
            pod("survivor", qos="reclaimed_cores", requests={"cpu": "50m"}, limits={"cpu": "200m", "memory": "64Mi"})
        )
        yield site


@pytest.fixture(scope="module")
def before(bare):
    return bare.nodes()


@pytest.fixture(scope="module")
def working(bare, before):
    site = bare
    site.upgrade(values())
    site.our_images()
    site.cache.create()
    site.cluster.apply(macvlan(f"{WORK}/uplink", "eth0", {}))
    site.api.create(
        f"{OURS}/namespaces/{WORK}/claimprofiles", profile(f"{WORK}/storage", networks=["uplink"], resources={FPGA: 1})
    )
    site.cluster.kubectl("wait", "claimprofile/storage", "--namespace", WORK, "--for=condition=Ready")
    site.start(*(example(f"pod-{name}.yaml") for name in HOLDERS))
    site.wait_until_ready(WORKERS)
    site.ask_cache("store", KEYS)

    sample = {"timestamp": timestamp(), "window": "20s", "usage": {"cpu": "10m", "memory": "100Mi"}}
    site.api.create(
        METRICS, {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "NodeMetrics", "metadata": {"name": IDLE}, **sample}
    )
    policy = example("cordon-policy.yaml")
    policy["spec"] |= {"dryRun": False, "nodeSelector": {"matchLabels": {"kubernetes.io/hostname": IDLE}}}
    policy["spec"] |= {"idleFor": "0s", "checkInterval": "1s", "minSchedulableNodes": 0, "maxCordoned": 1}
    site.api.create(f"{OURS}/cordonpolicies", policy)
    wait_for(f"{IDLE} to be cordoned", lambda: is_closed(site.node(IDLE)))
    return site


@pytest.fixture(scope="module")
def containers(working):
    return working.containers()


@pytest.fixture
def site(working, containers):
    yield working
    working.print_logs()


def assert_all_five_jobs_work(site):
    def seen_by_status():
        totals = site.steward("status")["totals"]
        devices = {each["resource"]: (each["healthy"], each["used"]) for each in totals["devices"]}
        seen = (devices, totals["wonBack"], totals["cacheWorkersReady"], totals["freed"]["nodes"])
        # The survivor is a batch pod too, on ordinary resources.
        won_back = {"millicores": 100, "memoryBytes": 64 * MI, "pods": 2}
        if seen != ({GPU: (3, 1), FPGA: (1, 1)}, won_back, len(WORKERS), 1):
            raise CommandError(json.dumps(totals))
        return totals["lent"]["millicores"] > 100

    wait_for("status to show all five jobs", seen_by_status, 30)
    (gpu,) = site.in_pod("gpu", "list_dev.sh")
    assert gpu in site.busy.shell("cat /run/cdi/*.json")
    assert site.in_pod("annotated", "ls /dev/fpga0") == ["/dev/fpga0"]
    batch = PodCgroup(site.busy, site.pods()["annotated-batch"])
    wait_for("the batch pod's limits", lambda: batch.limits()[::2] == (1, 64 * MI))
    assert site.ask_cache("fetch", list(KEYS)) == [KEYS] * len(WORKERS)
    assert site.node(IDLE)["metadata"]["annotations"]["nodesteward.dev/cordoned-by"] == "idle-workers"
    assert site.converts_batch_pods()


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
    assert {name: amount(quantity) for name, quantity in limits.items()} == {CPU: 100, MEMORY: 64 * MI}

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
        assert "the webhook missed this pod" in message and GPU in message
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
    assert site.kubectl("get", f"{ours},leases,jobs,services", "--output", "name") == ""
    assert "nodesteward" not in site.kubectl("get", "clusterroles,clusterrolebindings,roles,serviceaccounts")

    # A kubelet keeps the name of a device plugin that has gone.
    for key in ("capacity", "allocatable"):
        before["objects"][BUSY][key][GPU] = "0"
    assert site.nodes() == before
