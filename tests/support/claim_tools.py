"""Profiles, networks, pools and pods with claims: as plain objects, and on the local cluster with a controller."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from support.harness import BINARY, BUSYBOX, ROOT, wait_for

DRIVER = "nodesteward.dev"
SLOT_CLASS = "slot.nodesteward.dev"
OUR_CRDS = ROOT / "deploy/chart/files/crds"
SPIDER = "spiderpool.spidernet.io/v2beta1"
# For each kind: its API version, its plural, and whether it is namespaced.
KINDS = {
    "NetworkAttachmentDefinition": ("k8s.cni.cncf.io/v1", "network-attachment-definitions", True),
    "SpiderMultusConfig": (SPIDER, "spidermultusconfigs", True),
    "SpiderClaimParameter": (SPIDER, "spiderclaimparameters", True),
    "SpiderIPPool": (SPIDER, "spiderippools", False),
    "ClaimProfile": ("nodesteward.dev/v1alpha1", "claimprofiles", True),
    "NodeHeartbeat": ("nodesteward.dev/v1alpha1", "nodeheartbeats", False),
    "NodeReport": ("nodesteward.dev/v1alpha1", "nodereports", False),
    "ResourceClaim": ("resource.k8s.io/v1", "resourceclaims", True),
    "ResourceClaimTemplate": ("resource.k8s.io/v1", "resourceclaimtemplates", True),
    "DeviceClass": ("resource.k8s.io/v1", "deviceclasses", False),
    "Pod": ("v1", "pods", True),
    "Node": ("v1", "nodes", False),
    "Namespace": ("v1", "namespaces", False),
}
NETWORK_KINDS = ("NetworkAttachmentDefinition", "SpiderMultusConfig", "SpiderClaimParameter", "SpiderIPPool")


def network_crd(kind):
    """The real CRD from the folder in $NETWORK_CRDS, or without that a stand-in that takes any fields."""
    api_version, plural, namespaced = KINDS[kind]
    group, version = api_version.split("/")
    if folder := os.environ.get("NETWORK_CRDS"):
        return yaml.safe_load((Path(folder) / f"{group}_{plural}.yaml").read_text())
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    subresources = {"status": {}} if kind == "SpiderIPPool" else {}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": {"plural": plural, "kind": kind},
            "versions": [
                {"name": version, "served": True, "storage": True, "schema": schema, "subresources": subresources}
            ],
        },
    }


def as_list(objects):
    return {"apiVersion": "v1", "kind": "List", "items": list(objects)}


def all_crds():
    ours = [yaml.safe_load(path.read_text()) for path in sorted(OUR_CRDS.glob("*.yaml"))]
    return ours + [network_crd(kind) for kind in NETWORK_KINDS]


def install_crds(cluster, crds):
    text = json.dumps(as_list(crds))
    cluster.kubectl("apply", "--server-side", "--filename", "-", stdin=text)
    # kubectl fails, and does not wait, while a CRD has no conditions at all.
    established = ("wait", "--for=condition=Established", "--filename", "-")
    wait_for("the CRDs to be served", lambda: cluster.kubectl(*established, stdin=text))


def remove_crds(cluster, crds):
    cluster.kubectl("delete", "--ignore-not-found", "--filename", "-", stdin=json.dumps(as_list(crds)))


def manifest(kind, key, metadata=None, **fields):
    """`key` is NAME or NAMESPACE/NAME."""
    api_version, _, namespaced = KINDS[kind]
    namespace, _, name = key.rpartition("/")
    place = {"namespace": namespace or "default"} if namespaced else {}
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **place, **(metadata or {})}, **fields}


def profile(key, **spec):
    return manifest("ClaimProfile", key, spec=spec)


def host_local(*subnets):
    return {"type": "host-local", "ranges": [[{"subnet": subnet}] for subnet in subnets]}


def spiderpool(ipv4=(), ipv6=()):
    return {"type": "spiderpool", "default_ipv4_ippool": list(ipv4), "default_ipv6_ippool": list(ipv6)}


def network(key, config, resource=None):
    """A NetworkAttachmentDefinition. A string is taken as its config just as it is."""
    text = config if isinstance(config, str) else json.dumps({"cniVersion": "0.3.1", **config})
    metadata = {"annotations": {"k8s.v1.cni.cncf.io/resourceName": resource}} if resource else {}
    return manifest("NetworkAttachmentDefinition", key, metadata, spec={"config": text})


def macvlan(key, master, ipam):
    return network(key, {"type": "macvlan", "master": master, "ipam": ipam})


def pool(name, subnet, **spec):
    """A SpiderIPPool with the addresses 10 to 19 of a subnet whose own address ends in zero."""
    stem = subnet.split("/")[0].removesuffix("0")
    return manifest("SpiderIPPool", name, spec={"subnet": subnet, "ips": [f"{stem}10-{stem}19"], **spec})


def multus_config(key, cni_type, metadata=None, **block):
    """A SpiderMultusConfig, with the block that its type reads."""
    return manifest("SpiderMultusConfig", key, metadata, spec={"cniType": cni_type, cni_type.replace("-", ""): block})


def link(name, *addresses, **fields):
    """An interface as a NodeReport lists it."""
    return {"name": name, "up": True, "defaultRoute": False, "addresses": list(addresses), **fields}


def offered(resource, healthy, api="dra", **fields):
    """A resource as a NodeReport lists it."""
    return {"resource": resource, "total": healthy, "healthy": healthy, "api": api, **fields}


def request(device_class, cel=None, count=1, name="device"):
    selectors = [{"cel": {"expression": cel}}] if cel else []
    return {"name": name, "exactly": {"deviceClassName": device_class, "count": count, "selectors": selectors}}


def claim_spec(*requests, parameters=None):
    config = [{"opaque": {"driver": DRIVER, "parameters": parameters}}] if parameters else []
    return {"devices": {"requests": list(requests), "config": config}}


def claim_template(key, *requests, parameters=None):
    return manifest("ResourceClaimTemplate", key, spec={"spec": claim_spec(*requests, parameters=parameters)})


def container(name="main", uses_claim=True, env=None, **fields):
    return {
        "name": name,
        "image": BUSYBOX,
        "imagePullPolicy": "Never",
        "command": ["sh", "-c", "trap exit TERM; sleep infinity & wait"],
        "env": [{"name": variable, "value": value} for variable, value in (env or {}).items()],
        "resources": {"claims": [{"name": "net"}]} if uses_claim else {},
        **fields,
    }


def claim_pod(key, template, node=None, annotations=None, **spec):
    """A pod with a claim from that template, or with none for None. `node` is selected, so the scheduler still acts."""
    usual = {
        "containers": [container(uses_claim=bool(template))],
        "resourceClaims": [{"name": "net", "resourceClaimTemplateName": template}] if template else [],
        "nodeSelector": {"kubernetes.io/hostname": node} if node else {},
    }
    return manifest("Pod", key, {"annotations": annotations or {}}, spec={**usual, **spec})


def condition(obj, kind):
    """That condition, if it speaks of the object's present spec."""
    current = obj["metadata"].get("generation")
    conditions = obj.get("status", {}).get("conditions", [])
    return next((c for c in conditions if c["type"] == kind and c.get("observedGeneration", current) == current), {})


def attributes(device):
    """A slice's device's attributes as plain values, without our own domain."""
    return {name.removeprefix(f"{DRIVER}/"): next(iter(value.values())) for name, value in device["attributes"].items()}


class Claims:
    """A controller, and what a test makes through it in the namespace default. The test starts the agents."""

    def __init__(self, cluster, nodes, log_path, program=(BINARY,)):
        self.cluster, self.nodes, self.log_path = cluster, nodes, log_path
        with log_path.open("w") as log:
            command = (*program, "controller", "--listen", "none")
            self.controller = cluster.popen_on(nodes[0].name, *command, stderr=log, stdin=subprocess.DEVNULL)

    def apply(self, *objects):
        self.cluster.apply(as_list(objects))

    def list(self, kind, *flags):
        return json.loads(self.cluster.kubectl("get", kind, *flags, "--output", "json"))["items"]

    def add_profile(self, name, fitting, **spec):
        """Makes or edits a profile, and waits until it is Ready and counts that many fitting nodes."""
        self.apply(profile(name, **spec))
        self.wait_for_fitting(name, fitting)
        return name

    def wait_for_fitting(self, name, count):
        def counted():
            seen = self.cluster.get("claimprofile", name)
            return condition(seen, "Ready").get("status") == "True" and seen["status"]["fittingNodes"] == count

        wait_for(f"the profile {name} to fit {count} node(s)", counted)

    def create_pod(self, name, template, node=None, **options):
        self.apply(claim_pod(name, template, node, **options))
        return name

    def run_pod(self, name, template, node=None, **options):
        self.wait_until_running(self.create_pod(name, template, node, **options))
        return name

    def wait_until_running(self, pod):
        """Returns its node."""
        self.nodes[0].wait_until_running(pod)
        return self.cluster.get("pod", pod)["spec"]["nodeName"]

    def wait_until_refused(self, pod):
        """Waits until the scheduler has tried the pod's claim, and has found no node for it."""

        def refused():
            seen = self.cluster.get("pod", pod)
            assert "nodeName" not in seen["spec"], f"{pod} was bound to {seen['spec']['nodeName']}"
            return "cannot allocate all claims" in condition(seen, "PodScheduled").get("message", "")

        wait_for(f"the scheduler to refuse {pod}", refused)

    def delete_pod(self, *pods):
        self.cluster.kubectl("delete", "pod", *pods, "--timeout=60s")

    def claim_of(self, pod):
        (entry,) = self.cluster.get("pod", pod)["status"]["resourceClaimStatuses"]
        return self.cluster.get("resourceclaim", entry["resourceClaimName"])

    def events(self, pod, reason):
        uid = self.cluster.get("pod", pod)["metadata"]["uid"]
        return self.list("events", "--field-selector", f"involvedObject.uid={uid},reason={reason}")

    def wait_for_warning(self, pod, reason):
        event = wait_for(f"a {reason} Event on {pod}", lambda: self.events(pod, reason))[-1]
        assert event["type"] == "Warning"
        return event["message"]

    def slices(self, node):
        return self.list("resourceslices", "--field-selector", f"spec.nodeName={node},spec.driver={DRIVER}")

    def devices(self, node, resource):
        """The attributes of each published device of a resource."""
        published = [attributes(device) for entry in self.slices(node) for device in entry["spec"].get("devices") or []]
        return [device for device in published if device.get("resource") == resource]

    def wait_for_devices(self, node, resource, names):
        def matches():
            return sorted(device["name"] for device in self.devices(node, resource)) == sorted(names)

        wait_for(f"{node} to publish just {names} of {resource}", matches)

    def explain(self, kind, name):
        output = self.cluster.script("run", BINARY, "explain", kind, name, "--output", "json")
        return {node["name"]: node for node in json.loads(output)["nodes"]}

    def clean_up(self):
        # A pod with a prepared claim ends only while its agent runs. A slice must go after the agent that restores it.
        self.cluster.kubectl("delete", "pods", "--all", "--timeout=30s", check=False)
        self.cluster.kubectl("delete", "pods", "--all", "--force", "--grace-period=0")
        self.controller.terminate()
        self.controller.wait(30)
        print(self.log_path.read_text())
        for agent in (agent for node in self.nodes for agent in node.agents if agent.process.poll() is None):
            agent.stop()
        plurals = [plural for kind, (_, plural, _) in KINDS.items() if kind not in ("Pod", "Node", "Namespace")]
        self.cluster.kubectl("delete", ",".join([*plurals, "resourceslices"]), "--all", "--wait=false")
