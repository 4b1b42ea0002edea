"""A small task for each job of the daemons, and how to see on the API server that it was done.

A task is a method marked with the jobs of deploy/chart/files/rights.yaml that it takes. It makes what the job works on,
and returns a function that is true once the work is done.
"""

import base64
import contextlib
import functools
import http.client
import json
import re
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import grpc
import pod_proxy_scene as proxy
from cache_scene import StagedSet
from chart_accounts import client_of
from profile_scene import path_of
from rbac_scene import FOREIGN_OWNER, NAMESPACE, SERIAL

from support.alluxio_scene import FLUID, MEMORY, dataset, runtime
from support.claim_tools import (
    DRIVER,
    KINDS,
    claim_spec,
    condition,
    macvlan,
    manifest,
    network,
    offered,
    pool,
    profile,
    request,
    spiderpool,
)
from support.control_plane import LEASES, OURS, Agent, Controller, timestamp
from support.fake_kubelets import PluginRegistrar
from support.harness import is_closed, wait_for
from support.power_tools import POWER_POLICIES, POWER_POLICY, power_policy
from support.protobuf_fields import text_field
from support.reclaim_tools import CPU, GI, LENT_AT, batch_pod, pod
from support.staged_host import put
from support.staged_node import KCNR, StagedNode, running_status
from support.webhook_scene import CONFIGURATION, FALLBACKS, NAME, RELEASE_NAMESPACE, katalyst_pod

NODES, PODS = "/api/v1/nodes", f"/api/v1/namespaces/{NAMESPACE}/pods"
POLICIES, REPORTS = f"{OURS}/cordonpolicies", f"{OURS}/nodereports"
SLICES = "/apis/resource.k8s.io/v1/resourceslices"
HERE = f"{OURS}/namespaces/{NAMESPACE}"
LEADER = "leader-election"


def takes(*jobs):
    def mark(task):
        task.jobs = set(jobs)
        return task

    return mark


class Work(contextlib.ExitStack):
    """Starts one daemon. Leaving the block stops it, and removes what the tasks made."""

    def __init__(self, installation):
        super().__init__()
        self.installation, self.plane, self.api = installation, installation.plane, installation.api
        # The garbage collector may still be at an earlier round's objects.
        self.serial = next(SERIAL)
        self.callback(self.plane.beating.clear)
        others = [path_of(kind, f"{NAMESPACE}/") for kind in KINDS if kind != "Namespace"]
        caches = [f"{HERE}/cacheworkersets", f"{FLUID}/namespaces/{NAMESPACE}/datasets", f"{HERE}/alluxioruntimes"]
        for path in (*others, *caches, POLICIES, POWER_POLICIES, SLICES, KCNR, LEASES.format(RELEASE_NAMESPACE)):
            self.callback(self.api.delete, path)
        self.callback(self.api.patch, proxy.ENDPOINTS, {"data": None})

    def stop_afterwards(self, daemon):
        self.callback(lambda: print(daemon.log()))
        self.callback(daemon.kill)
        return daemon

    def create(self, *objects):
        for obj in objects:
            self.api.create(path_of(obj["kind"], f"{NAMESPACE}/"), obj)

    def key(self, name):
        return f"{NAMESPACE}/{name}-{self.serial}"

    def see_all_done_but(self, stopped_jobs):
        """Gives the daemon every task, and waits for those that take none of these jobs."""
        tasks = {name: task for name, task in vars(type(self)).items() if hasattr(task, "jobs")}
        checks = {name: task(self) for name, task in tasks.items()}
        for name, is_done in checks.items():
            if not tasks[name].jobs & stopped_jobs:
                wait_for(f"the daemon to {name.replace('_', ' ')}", is_done, 30)


class ControllerWork(Work):
    def start(self, kubeconfig=None):
        self.add_policy("closed")
        marks = {"nodesteward.dev/cordoned-by": "closed", "nodesteward.dev/cordoned-at": timestamp()}
        self.add_node("closed", "closed", annotations=marks)
        self.api.patch(f"{NODES}/closed?fieldManager=nodesteward", {"spec": {"unschedulable": True}})
        return self.run_controller(kubeconfig)

    def restart(self, kubeconfig=None):
        self.controller.kill()
        self.api.delete(LEASES.format(RELEASE_NAMESPACE))
        self.run_controller(kubeconfig)

    def run_controller(self, kubeconfig=None):
        """Returns once each list that the controller starts with has been answered."""
        flags = [*proxy.FLAGS, proxy.RECLAIM, "--power", "--lease-duration", "6s"]
        flags += ["--webhook", NAME, "--webhook-listen", "127.0.0.1:0", "--batch-fallbacks", FALLBACKS]
        kubeconfig = kubeconfig or self.installation.kubeconfig_of("controller")
        controller = self.stop_afterwards(Controller(kubeconfig, self.plane.folder / "controller.log", flags))
        self.controller = controller

        def has_tried_all():
            waiting = re.findall(r'cache_live{resource="(.*)"} 0', controller.get("/metrics")[1])
            return all(f"cannot list or watch {resource}," in controller.log() for resource in waiting)

        wait_for("the first lists", has_tried_all, 30)
        return self

    def add_node(self, name, pool_name, cpu="100m", annotations=None, **status):
        self.plane.create_node(name, labels={"pool": pool_name})
        self.api.patch(f"{NODES}/{name}", {"metadata": {"annotations": annotations or {}}})
        self.api.create(REPORTS, manifest("NodeReport", name))
        usage = {"cpu": cpu, "memory": "100Mi", "window": "60s"}
        self.api.patch(f"{REPORTS}/{name}/status", {"status": {"observedAt": timestamp(), "usage": usage, **status}})

    def add_policy(self, name, labels=None, **spec):
        quick = {"idleFor": "0s", "checkInterval": "1s", "minSchedulableNodes": 1}
        spec = quick | {"nodeSelector": {"matchLabels": {"pool": name}}} | spec
        head = {"apiVersion": "nodesteward.dev/v1alpha1", "kind": "CordonPolicy"}
        self.api.create(POLICIES, head | {"metadata": {"name": name, "labels": labels or {}}, "spec": spec})

    def is_cordoned(self, node):
        return is_closed(self.api.get(f"{NODES}/{node}"))

    def profile(self, name):
        return self.api.find(path_of("ClaimProfile", self.key(name)))

    def reason_for(self, node):
        entries = self.api.get(f"{POLICIES}/{node}").get("status", {}).get("nodes", [])
        return next((entry["reason"] for entry in entries if entry["name"] == node), None)

    def template(self, name):
        return self.api.find(path_of("ResourceClaimTemplate", self.key(name)))

    def is_served(self, name):
        return self.template(name) and condition(self.profile(name), "Ready").get("status") == "True"

    def review(self, manifest_of_pod, namespace=NAMESPACE):
        """The webhook's patch for that pod, over TLS that trusts only the caBundle. Empty while it is not ready."""
        if self.controller.get("/readyz")[0] != 200:
            return ""
        port = int(self.controller.wait_for_log(r"serving the webhook on 127.0.0.1:(\d+)")[1])
        bundle = base64.b64decode(self.api.get(CONFIGURATION)["webhooks"][0]["clientConfig"]["caBundle"])
        trust = ssl.create_default_context(cadata=bundle.decode())
        asked = {"uid": "1", "operation": "CREATE", "kind": {"kind": "Pod"}, "namespace": namespace}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            plain = socket.create_connection(("127.0.0.1", port), timeout=30)
            connection.sock = trust.wrap_socket(plain, server_hostname=f"{NAME}.{RELEASE_NAMESPACE}.svc")
            connection.request("POST", "/mutate", json.dumps({"request": asked | {"object": manifest_of_pod}}))
            answer = json.load(connection.getresponse())["response"]
        return base64.b64decode(answer.get("patch", "")).decode()

    @takes(LEADER, "reopening")
    def reopen_a_node_below_the_floor(self):
        return lambda: not self.is_cordoned("closed")

    @takes(LEADER, "cordoning", "taints")
    def cordon_an_idle_node(self):
        self.add_node("idle", "idle")
        self.add_node("busy", "idle", "1300m")
        self.add_policy("idle")
        return lambda: self.is_cordoned("idle")

    @takes(LEADER, "cordoning", "taints", "node-events")
    def record_the_cordon(self):
        uid = self.api.get(f"{NODES}/idle")["metadata"]["uid"]
        return lambda: self.api.get(f"/api/v1/events?fieldSelector=involvedObject.uid%3D{uid},reason%3DCordoned")[
            "items"
        ]

    @takes(LEADER, "reopening", "policy-status")
    def write_a_policys_status(self):
        return lambda: self.api.get(f"{POLICIES}/idle").get("status")

    @takes(LEADER, "cordoning", "taints", "budgets", "drains")
    def drain_a_node(self):
        self.add_node("drained", "drained")
        self.add_node("refuge", "drained", "1300m")
        movable = pod("movable", nodeName="drained")
        movable["metadata"]["ownerReferences"] = [FOREIGN_OWNER]
        self.api.create(PODS, movable)
        self.api.patch(f"{PODS}/movable/status", {"status": running_status()})
        self.add_policy("drained", drain=True)
        return lambda: "deletionTimestamp" in self.api.get(f"{PODS}/movable")["metadata"]

    @takes(LEADER, "reopening", "power")
    def write_a_power_policys_status(self):
        self.api.create(POWER_POLICIES, power_policy([{"name": "idle", "address": "127.0.0.1:1"}], dryRun=True))
        return lambda: self.api.get(POWER_POLICY).get("status")

    @takes(LEADER, "environment-policy")
    def delete_the_environments_old_policy(self):
        self.add_policy("from-environment", {"app.kubernetes.io/managed-by": "nodesteward"})
        return lambda: not self.api.find(f"{POLICIES}/from-environment")

    @takes(LEADER, "withdrawal")
    def withdraw_an_offer(self):
        # Its report is newer than the offer, and says nothing of reclaim.
        self.add_node("lender", "none")
        offer = {"capacity": {CPU: "1k"}, "allocatable": {CPU: "1k"}}
        self.api.patch(
            f"{NODES}/lender/status", {"metadata": {"annotations": {LENT_AT: timestamp(60)}}, "status": offer}
        )
        return lambda: CPU not in self.api.get(f"{NODES}/lender")["status"]["allocatable"]

    @takes(LEADER, "cordoning", "heartbeats")
    def count_an_agent_that_sends_no_more_heartbeats(self):
        self.add_node("stopped", "none", observedAt=(reported := timestamp(500)), fullReportInterval="10m")
        status = {"observedAt": timestamp(400), "reportObservedAt": reported}
        self.api.create(f"{OURS}/nodeheartbeats", manifest("NodeHeartbeat", "stopped", status=status))
        return lambda: self.controller.metrics().get('nodesteward_agents{state="silent"}') == 1

    @takes(LEADER, "profiles")
    def serve_a_plain_profile(self):
        self.create(profile(self.key("plain")))
        return lambda: self.is_served("plain")

    @takes(LEADER, "profiles", "profile-nodes")
    def count_the_nodes_of_a_profile(self):
        return lambda: self.profile("plain")["status"].get("fittingNodes") == len(self.api.get(NODES)["items"])

    @takes(LEADER, "profiles", "profile-networks")
    def serve_a_profile_with_a_network(self):
        self.create(network(f"{NAMESPACE}/bridge", {"type": "bridge"}))
        self.create(profile(self.key("bridged"), networks=["bridge"]))
        return lambda: self.is_served("bridged")

    @takes(LEADER, "profiles", "profile-networks", "profile-pools")
    def serve_a_profile_with_a_pool(self):
        self.create(pool("pool", "10.6.0.0/16"), macvlan(f"{NAMESPACE}/pooled", "eth1", spiderpool(["pool"])))
        self.create(profile(self.key("pooled"), networks=["pooled"]))
        return lambda: self.is_served("pooled")

    @takes(LEADER, "spider-claims")
    def serve_a_spider_claim_parameter(self):
        self.create(manifest("SpiderClaimParameter", self.key("spider"), spec={}))
        return lambda: self.profile("spider")

    @takes(LEADER, "device-classes")
    def make_a_device_class(self):
        self.add_node("equipped", "none", devices=[offered("example.com/npu", 2)])
        return lambda: self.api.find(path_of("DeviceClass", "npu.example.com.nodesteward.dev"))

    @takes(LEADER, "scale-down-guard")
    def guard_a_busy_node(self):
        self.add_node("candidate", "none", libraries=["rdma"])
        self.api.create(PODS, pod("large", nodeName="candidate", limits={"cpu": "3"}))
        taint = {"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}
        self.api.patch(f"{NODES}/candidate", {"spec": {"taints": [taint]}})
        return lambda: "scale-down-disabled" in str(self.api.get(f"{NODES}/candidate")["metadata"].get("annotations"))

    def run_set(self, worker_type, workloads):
        name = f"{workloads}-{self.serial}"
        workers = StagedSet(self.plane, NAMESPACE, name, replicas=1, workerType=worker_type).create()
        return lambda: workers.owned(workloads) and condition(workers.get(), "Reconciled").get("status") == "True"

    @takes(LEADER, "caches")
    def run_a_cache(self):
        return self.run_set("per_worker", "statefulsets")

    @takes(LEADER, "caches", "daemonset-caches")
    def run_a_cache_as_a_daemonset(self):
        return self.run_set("daemonset", "daemonsets")

    @takes(LEADER, "alluxio")
    def run_alluxio(self):
        name, nowhere = f"lake-{self.serial}", {"nodeSelector": {"pool": "nowhere"}}
        mounts = [{"name": "data", "mountPoint": "s3://bucket/"}]
        self.api.create(f"{FLUID}/namespaces/{NAMESPACE}/datasets", dataset(name, mounts=mounts))
        spec = {"replicas": 1, "tieredstore": {"levels": [MEMORY]}, "master": nowhere, "worker": nowhere}
        self.api.create(f"{HERE}/alluxioruntimes", runtime(name, **spec))
        return lambda: self.api.find(f"{HERE}/cacheworkersets/{name}-worker")

    def as_an_agent(self, *request):
        """Whether the pod proxy grants that to the agent of the node `proxied`."""
        is_listed = proxy.certificate_of(self.plane, self.controller)
        return is_listed and proxy.status_of(proxy.through(self.plane, self.controller, self.token), *request) == 200

    @takes("pod-proxy")
    def serve_an_agent_its_pod(self):
        self.add_node("proxied", "none")
        self.token = client_of(self.plane, RELEASE_NAMESPACE, proxy.AGENT, "proxied").token
        self.api.create(PODS, pod("proxied", qos="reclaimed_cores", nodeName="proxied"))
        return lambda: self.as_an_agent("GET", f"{PODS}/proxied")

    @takes("pod-proxy", "pod-proxy-watches")
    def serve_an_agent_its_list_of_pods(self):
        return lambda: self.as_an_agent("GET", proxy.on_node("proxied"))

    @takes("pod-proxy", "pod-proxy-evictions")
    def evict_for_an_agent(self):
        return lambda: self.as_an_agent("POST", f"{PODS}/proxied/eviction", {})

    @takes("webhook")
    def change_a_pod(self):
        return lambda: "default-scheduler" in self.review(katalyst_pod())

    @takes("webhook", "webhook-limit-ranges")
    def keep_a_batch_pod_within_a_limit_range(self):
        # It has its own namespace, so that it rejects no other task's pods.
        namespace = f"bounded-{self.serial}"
        self.api.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
        bounds = {"metadata": {"name": "least"}, "spec": {"limits": [{"type": "Container", "min": {"cpu": "17m"}}]}}
        self.api.create(f"/api/v1/namespaces/{namespace}/limitranges", bounds)
        return lambda: '"17m"' in self.review(pod("bounded", qos="reclaimed_cores", requests={"cpu": "1"}), namespace)

    @takes(LEADER, "batch-fallbacks")
    def evict_a_batch_pod_that_has_waited_too_long(self):
        waiting = batch_pod("waiting", 100, GI, nodeSelector={"pool": "nowhere"})
        waiting["metadata"]["annotations"]["nodesteward.dev/fallback-after"] = "1s"
        waiting["metadata"]["ownerReferences"] = [FOREIGN_OWNER | {"kind": "ReplicaSet"}]
        self.api.create(PODS, waiting)
        return lambda: not self.api.find(f"{PODS}/waiting")

    @takes(LEADER, "profiles", "webhook", "webhook-profiles")
    def give_a_pod_its_profile(self):
        annotated = pod("annotated")
        annotated["metadata"]["annotations"] = {"nodesteward.dev/profile": f"plain-{self.serial}"}
        return lambda: "resourceClaimTemplateName" in self.review(annotated)


class AgentWork(Work):
    def start(self):
        node = self.node = StagedNode(self.plane, f"staged-{self.serial}", self)
        node.intervals += ["--full-report-interval", "10m"]
        self.kubelet = node.host.root / "var/lib/kubelet"
        (self.kubelet / "device-plugins").mkdir(parents=True, exist_ok=True)
        self.enter_context(PluginRegistrar(self.kubelet))
        self.plugins = []
        register = grpc.unary_unary_rpc_method_handler(lambda asked, _: self.plugins.append(asked) or b"")
        handler = grpc.method_handlers_generic_handler("v1beta1.Registration", {"Register": register})
        server = grpc.server(ThreadPoolExecutor(1), [handler])
        server.add_insecure_port(f"unix:{self.kubelet}/device-plugins/kubelet.sock")
        server.start()
        self.callback(server.stop, 0)

        self.online = node.run_pod(pod("online"), NAMESPACE)
        self.batch = node.run_pod(batch_pod("batch", 1000, 40 * GI), NAMESPACE)
        node.configure(policy="canonical", customNodeResource=True)
        devices = [{"name": "npu", "count": 2, "api": "dra"}, {"name": "fuse", "count": 2}]
        put(node.folder / "devices.yaml", json.dumps({"domain": "example.com", "devices": devices}))
        flags = [*proxy.FLAGS, proxy.RECLAIM, *proxy.NO_OTHER_JOBS]
        kubeconfig = self.installation.kubeconfig_of("controller")
        controller = self.stop_afterwards(Controller(kubeconfig, node.folder / "controller.log", flags))
        wait_for("the pod proxy", lambda: proxy.certificate_of(self.plane, controller))
        flags = [*node.agent_flags(), "--config", node.folder / "devices.yaml"]
        self.stop_afterwards(Agent(self.installation.kubeconfig_of("agent", node.name), node.folder / "log", flags))
        return self

    def slice_with(self, word):
        """A slice of the pool that has this word in its name. The slots' pool has only the node's name."""
        slices = [each["spec"] for each in self.api.get(SLICES)["items"] if each["spec"].get("devices")]
        pools = {spec["pool"]["name"].partition("/")[2] or "slots": spec for spec in slices}
        return next((spec for name, spec in pools.items() if word in name), None)

    @takes()
    def register_a_device_plugin(self):
        return lambda: any(b"example.com/fuse" in asked for asked in self.plugins)

    @takes("reports")
    def write_its_report(self):
        return self.node.report

    @takes("reports", "heartbeats")
    def confirm_its_report(self):
        def has_confirmed():
            status = self.api.find(f"{OURS}/nodeheartbeats/{self.node.name}").get("status")
            return status and status["observedAt"] > status["reportObservedAt"]

        return has_confirmed

    @takes("slices")
    def publish_devices(self):
        return lambda: self.slice_with("npu")

    @takes("slots")
    def publish_slots(self):
        self.create(profile(self.key("plain")))
        return lambda: self.slice_with("slots")

    @takes("slices", "claims")
    def prepare_a_claim(self):
        @functools.cache
        def allocated_claim():
            """Allocated as the scheduler would, to the online pod."""
            devices = self.slice_with("npu")
            result = {"driver": DRIVER, "pool": devices["pool"]["name"], "device": devices["devices"][0]["name"]}
            user = {"resource": "pods", "name": "online", "uid": self.api.get(f"{PODS}/online")["metadata"]["uid"]}
            status = {"allocation": {"devices": {"results": [result | {"request": "device"}]}}, "reservedFor": [user]}
            self.create(manifest("ResourceClaim", self.key("claim"), spec=claim_spec(request("npu"))))
            return self.api.patch(path_of("ResourceClaim", self.key("claim")) + "/status", {"status": status})

        def is_prepared():
            names = [allocated_claim()["metadata"][key].encode() for key in ("namespace", "uid", "name")]
            asked = text_field(1, b"".join(text_field(number, name) for number, name in enumerate(names, 1)))
            (path,) = self.kubelet.glob("plugins_registry/*.sock")
            with grpc.insecure_channel(f"unix:{path}") as channel:
                prepare = channel.unary_unary("/k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin/NodePrepareResources")
                return text_field(2, self.slice_with("npu")["pool"]["name"].encode()) in prepare(asked, timeout=30)

        return is_prepared

    @takes("reclaim")
    def offer_idle_capacity(self):
        return lambda: (self.node.published() or 0) > 1000

    @takes("reclaim", "custom-node-resources")
    def write_a_custom_node_resource(self):
        return self.node.in_kcnr

    # Last, since a node that is short of memory offers nothing.
    @takes("evictions")
    def evict_a_batch_pod(self):
        def is_evicted():
            self.online.use(memory=142 * GI)
            self.batch.use(memory=38 * GI)
            found = self.api.find(f"{PODS}/batch")
            return not found or "deletionTimestamp" in found["metadata"]

        return is_evicted
