"""What users do with each job. A story goes on once it sees the outcome of its last step, however long that takes."""

import base64
import functools
import json
import re
import socket
import ssl

from alluxio_scene import MEMORY as MEMORY_TIER
from alluxio_scene import OWN_NETWORK, journal
from cache_tools import BUILT_IN_TYPES, RETIRE_LABEL
from claim_tools import claim_pod, condition, host_local, link, macvlan, manifest, profile
from invariants import CORDONED_BY, HOLD, has_both_holds
from plane import Agent, Controller, timestamp
from reclaim_tools import CPU, GI, LENT_AT, MEMORY, amount, batch_pod, pod
from staged_host import put
from staged_node import StagedNode
from stagehand import Registrar
from world import path_of

NPU, TPU = "example.com/npu", "example.com/tpu"
ENVIRONMENT_POLICY = "from-environment"
WEBHOOK = "steward"
CACHE_NODES = ("cache-a", "cache-b", "cache-c")
BUSY = "1300m"


def on(node):
    return {"kubernetes.io/hostname": node}


def web_pod(name, **spec):
    # A kind of owner that the garbage collector does not know, and so leaves alone.
    owner = {"apiVersion": "test.example/v1", "kind": "Owner", "name": name, "uid": name, "controller": True}
    made = pod(name, requests={"cpu": "100m"}, **spec)
    made["metadata"] |= {"namespace": "web", "ownerReferences": [owner]}
    return made


def worker_set(kind):
    def template(**spec):
        return {"spec": {"containers": [{"name": "main", "image": "none"}], **spec}}

    place = {"pool": "cache"} if kind == "daemonset" else on(CACHE_NODES[0])
    drain = {"template": template(nodeName=CACHE_NODES[0])}
    return {"workerType": kind, "replicas": 3, "template": template(nodeSelector=place), "drain": drain}


def add_node_that_lent(world, name, **report):
    """No agent stands behind its offer."""
    world.plane.create_node(name, {CPU: "4000", MEMORY: "8Gi"})
    world.edit("nodes", name, metadata={"annotations": {LENT_AT: timestamp(60)}})
    world.create("reports", name)
    world.report(name, **report)


def offer_of(world, node):
    quantity = world.get("nodes", node).get("status", {}).get("allocatable", {}).get(CPU)
    return quantity and amount(quantity)


class Stories:
    """Sets the stage. Then `play` starts the daemons, and tells all stories at once."""

    def __init__(self, world, fault):
        self.world, self.api = world, world.api
        world.run_pods()
        self.stage_cordons()
        self.stage_lender()
        add_node_that_lent(world, "switched-off")
        for name in CACHE_NODES:
            world.add_node(name, "cache", BUSY)
        world.report(CACHE_NODES[0], interfaces=[link("eth1", "10.6.1.1/16")])
        hook = {"name": "pods.nodesteward.dev", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
        # Without rules it is never called.
        world.create("webhooks", WEBHOOK, webhooks=[hook | {"clientConfig": {"url": "https://127.0.0.1:9443/mutate"}}])

        self.flags = fault.flags
        flags = [*fault.flags, "--webhook", WEBHOOK, "--webhook-listen", "127.0.0.1:0"]
        self.controllers = [
            world.add_subject(Controller, fault, flags, {"CPU_THRESHOLD": "20"}) for _ in range(fault.controllers)
        ]
        world.add_subject(Agent, fault, [*self.lender.agent_flags(), "--config", self.lender.folder / "devices.yaml"])

    def play(self):
        for subject in self.world.subjects:
            subject.start()
        stories = [self.floor, self.demand_and_admins, self.drain, self.environment, self.lending, self.withdrawal]
        stories += [self.taint_and_admin, self.profiles, self.spider, self.devices, self.alluxio, self.webhook]
        for way in (self.retire_by_label, self.retire_by_spec):
            stories += [functools.partial(way, kind) for kind in BUILT_IN_TYPES]
        self.world.play(stories)

    def stage_cordons(self):
        world = self.world
        for name, cpu in (("floor-1", "100m"), ("floor-2", "200m"), ("floor-3", "300m")):
            world.add_node(name, "floor", cpu)
        for name in ("wanted", "spare", "retaken", "held"):
            world.add_node(name, "demand")
        world.add_node("foreign", "demand", unschedulable=True)
        world.add_node("demand-busy", "demand", BUSY)
        world.add("pods", web_pod("stays", nodeName="spare"))
        for name in ("tainted", "maintained"):
            world.add_node(name, "taint")
        world.add_node("drained", "drain")
        world.add_node("drain-busy", "drain", BUSY)
        for name in ("moves", "moves-too"):
            world.add("pods", web_pod(name, nodeName="drained"))

    def wait_for_cordoned(self, pool, *names):
        self.world.wait_for(f"just {names} to be cordoned", lambda: self.world.cordoned(pool) == set(names))

    def floor(self):
        self.world.add_policy("floor", minSchedulableNodes=2)
        self.world.wait_for("one cordon", lambda: self.world.status("policies", "floor").get("cordoned") == 1)

    def demand_and_admins(self):
        world = self.world
        world.add_policy("demand", minSchedulableNodes=1, method="Cordon")
        self.wait_for_cordoned("demand", "wanted", "spare", "retaken", "held", "foreign")
        world.add("pods", web_pod("needs-foreign", nodeSelector=on("foreign")))
        world.add("pods", web_pod("needs-ours", nodeSelector=on("wanted")))
        world.wait_for(
            "the pod to be bound", lambda: world.get("pods", "web/needs-ours").get("spec", {}).get("nodeName")
        )

        # All at once, so that a controller whose view of the nodes is stale takes both for its own, and reopens them.
        world.invariants.excuse_lift("retaken")
        world.edit("nodes", "retaken", spec={"unschedulable": None})
        world.edit("nodes", "retaken", spec={"unschedulable": True})
        world.edit("nodes", "held", metadata={"annotations": {HOLD: "disk swap"}})
        self.api.delete(path_of("policies", name="demand"))
        self.wait_for_cordoned("demand", "retaken", "held", "foreign")
        world.wait_for(
            "our mark to go", lambda: CORDONED_BY not in world.get("nodes", "retaken")["metadata"]["annotations"]
        )

    def taint_and_admin(self):
        world = self.world
        world.add_policy("taint", minSchedulableNodes=0)
        self.wait_for_cordoned("taint", "tainted", "maintained")
        world.edit("nodes", "maintained", spec={"unschedulable": True})
        self.api.delete(path_of("policies", name="taint"))
        self.wait_for_cordoned("taint", "maintained")
        world.wait_for("our taint to go", lambda: not has_both_holds(world.get("nodes", "maintained")))

    def drain(self):
        world = self.world
        world.add_policy("drain", minSchedulableNodes=1, drain=True)
        world.wait_for("an empty node", lambda: not {"web/moves", "web/moves-too"} & world.all("pods").keys())
        world.edit("policies", "drain", spec={"minSchedulableNodes": 2})
        self.wait_for_cordoned("drain")

    def environment(self):
        def wait_for_policy(other_than=None):
            def is_right():
                policy = self.world.get("policies", ENVIRONMENT_POLICY)
                return policy and policy["spec"]["cpuThreshold"] == 20 and policy["metadata"]["uid"] != other_than

            self.world.wait_for("the environment's policy", is_right)

        wait_for_policy()
        edited = self.world.edit("policies", ENVIRONMENT_POLICY, spec={"cpuThreshold": 25})
        self.world.wait_for(
            "the edit to be undone",
            lambda: (
                self.world.get("policies", ENVIRONMENT_POLICY)["metadata"]["generation"]
                > edited["metadata"]["generation"]
            ),
        )
        self.api.delete(path_of("policies", name=ENVIRONMENT_POLICY))
        wait_for_policy(other_than=edited["metadata"]["uid"])

    def restart_without_the_environment(self):
        """Not among the others, since a restart would mend what a fault had left wrong."""
        for controller in self.controllers:
            controller.replace(self.flags)
        self.world.wait_for("the policy to go", lambda: not self.world.get("policies", ENVIRONMENT_POLICY))

    def stage_lender(self):
        lender = self.lender = StagedNode(self.world.plane, "lender", self.world.late)
        lender.configure(policy="canonical", customNodeResource=True)
        self.offer_devices(npu=4, tpu=2)
        self.world.late.enter_context(Registrar(lender.host.root / "var/lib/kubelet"))
        # Less than 7Gi of 187Gi are free. By priority and by size, the online pod would be the one to go.
        lender.run_pod(pod("online", priorityClassName="lowest"), "lent", memory=140 * GI)
        lender.run_pod(batch_pod("asleep", 1000, GI), "lent")
        self.hog = lender.run_pod(batch_pod("hog", 1000, 40 * GI), "lent", memory=38 * GI)

    def offer_devices(self, **counts):
        devices = [{"name": name, "count": count} for name, count in counts.items()]
        put(
            self.lender.folder / "devices.yaml", json.dumps({"domain": "example.com", "api": "dra", "devices": devices})
        )

    def lending(self):
        world = self.world
        world.wait_for("the eviction", lambda: "deletionTimestamp" in world.get("pods", "lent/hog")["metadata"])
        self.hog.use(memory=0)
        self.api.delete(path_of("pods", "lent", "hog"))
        world.wait_for("the whole offer", lambda: offer_of(world, "lender") == 44000)
        # As a kubelet does when it registers anew.
        zero = {CPU: "0", MEMORY: "0"}
        self.api.patch(f"{self.lender.path}/status", {"status": {"capacity": zero, "allocatable": zero}})
        world.wait_for("the offer to return", lambda: self.lender.published() == 44000)

    def withdrawal(self):
        self.world.wait_for("the names to go", lambda: offer_of(self.world, "switched-off") is None)

    def wait_for_fitting(self, name, count):
        def fits():
            status = self.world.status("profiles", f"claims/{name}")
            return status.get("fittingNodes") == count and self.world.get("templates", f"claims/{name}")

        return self.world.wait_for(f"the profile {name} to fit {count} node(s)", fits)

    def wait_for_another_template(self, name, old):
        def is_new():
            template = self.world.get("templates", f"claims/{name}")
            return template and template["metadata"]["uid"] != old["metadata"]["uid"]

        self.world.wait_for(f"a new template {name}", is_new)

    def profiles(self):
        world = self.world
        world.add("profiles", profile("claims/networked", networks=["net"]))
        world.add("networks", macvlan("claims/net", "eth1", host_local("10.6.0.0/16")))
        world.add("profiles", profile("claims/npus", resources={NPU: 9}))
        old = self.wait_for_fitting("npus", 0)
        world.edit("profiles", "claims/npus", spec={"resources": {NPU: 2}})
        self.wait_for_another_template("npus", old)
        self.wait_for_fitting("npus", 1)
        self.wait_for_fitting("networked", 1)
        # The scheduler binds it only if class, template, status and slices agree.
        world.add("pods", claim_pod("claims/user", "npus", "lender"))
        world.wait_for("the pod to be bound", lambda: world.get("pods", "claims/user").get("spec", {}).get("nodeName"))

    def spider(self):
        self.world.add("spiders", manifest("SpiderClaimParameter", "claims/old", spec={"resources": {NPU: "1"}}))
        old = self.wait_for_fitting("old", 1)
        self.world.edit("spiders", "claims/old", spec={"resources": {NPU: "8"}})
        self.wait_for_another_template("old", old)
        self.wait_for_fitting("old", 0)

    def devices(self):
        def traces_of_tpus():
            return [any("tpu" in name for name in self.world.all(kind)) for kind in ("slices", "classes")]

        self.world.wait_for("a slice and a class", lambda: all(traces_of_tpus()))
        self.offer_devices(npu=4)
        self.world.wait_for("the slice and the class to go", lambda: not any(traces_of_tpus()))

    def start_set(self, name, kind):
        self.world.create("sets", name, "caches", spec=worker_set(kind))
        names = CACHE_NODES if kind == "daemonset" else [f"{name}-{ordinal}" for ordinal in range(3)]
        return names, self.world.wait_for_workers(name, names)

    def retire_by_label(self, kind):
        name = f"label-{kind.replace('_', '-')}"
        names, pods = self.start_set(name, kind)
        # A plain StatefulSet can lose only one at an end, and it takes the last unless it is told otherwise.
        chosen = names[0 if kind == "statefulset" else 1]
        self.world.invariants.choose(pods[chosen])
        self.world.edit("pods", pods[chosen], metadata={"labels": {RETIRE_LABEL: "true"}})
        self.world.wait_for_workers(name, [each for each in names if each != chosen])

    def retire_by_spec(self, kind):
        name = f"spec-{kind.replace('_', '-')}"
        (chosen, *others), pods = self.start_set(name, kind)
        self.world.invariants.choose(pods[chosen])
        self.world.edit("sets", f"caches/{name}", spec={"retire": [chosen]})
        self.world.wait_for_workers(name, others if kind == "daemonset" else [*others, f"{name}-3"])

    def alluxio(self):
        world = self.world
        # Nothing here provides volumes, and the status would name a hostPath's nodes, which are the scheduler's choice.
        level = MEMORY_TIER | {"volumeType": "emptyDir"}
        spec = {"replicas": 3, "mounts": [], "tieredstore": {"levels": [level]}, **journal(1, emptyDir={})}
        spec["master"] |= OWN_NETWORK["master"] | {"nodeSelector": on(CACHE_NODES[1])}
        spec["worker"] = OWN_NETWORK["worker"] | {"nodeSelector": {"pool": "cache"}}
        world.create("runtimes", "lake", "caches", spec=spec)
        pods = self.world.wait_for_workers("lake-worker", [f"lake-worker-{ordinal}" for ordinal in range(3)])
        world.invariants.choose(pods["lake-worker-1"])
        world.edit("pods", pods["lake-worker-1"], metadata={"labels": {RETIRE_LABEL: "true"}})
        self.world.wait_for_workers("lake-worker", ["lake-worker-0", "lake-worker-2"])
        world.wait_for(
            "a ready runtime", lambda: condition(world.get("runtimes", "caches/lake"), "Ready").get("status") == "True"
        )

    def is_trusted(self):
        """Whether the API server would accept the certificate of each controller that runs now."""
        (hook,) = self.api.get(path_of("webhooks", name=WEBHOOK))["webhooks"]
        try:
            trust = ssl.create_default_context(cadata=base64.b64decode(hook["clientConfig"]["caBundle"]).decode())
            for controller in self.controllers:
                port = int(re.findall(r"serving the webhook on 127.0.0.1:(\d+)", controller.daemon.log())[0])
                with socket.create_connection(("127.0.0.1", port), timeout=2) as plain:
                    trust.wrap_socket(plain, server_hostname="127.0.0.1").close()
        except (OSError, LookupError):
            return False
        return True

    def webhook(self):
        self.world.wait_for("a trusted webhook", self.is_trusted)
        # As a tool does that applies the chart again.
        wipe = [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]
        self.api.request("PATCH", path_of("webhooks", name=WEBHOOK), wipe, "application/json-patch+json")
        self.world.wait_for("a trusted webhook again", self.is_trusted)
