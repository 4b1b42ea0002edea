"""What the API server lets the chart's pods and accounts do, and what the chart adds to a tenant's roles."""

import json
import re
from collections.abc import Iterator

import pytest
from chart_tools import OURS, Chart
from harness import Cluster, CommandError, wait_for

NAMESPACE = "chart-rights-test"
# No test here needs a pod to run.
NOWHERE = {component: {"nodeSelector": {"chart.test/nowhere": ""}} for component in ("agent", "controller")}


@pytest.fixture(scope="module")
def installed(cluster: Cluster) -> Iterator[Chart]:
    chart = Chart(cluster, NAMESPACE)
    with chart.namespace_made():
        chart.upgrade(NOWHERE)
        yield chart


def test_the_controller_meets_the_restricted_pod_security_standard(installed: Chart) -> None:
    def admit(workload: str) -> str:
        (owner,) = installed.items(workload, "--selector", OURS)
        spec = owner["spec"]["template"]["spec"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
        return installed.kubectl("create", "--dry-run=server", "--filename", "-", stdin=json.dumps(pod))

    installed.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")
    try:
        # The agent's refusal shows that the standard is in force.
        with pytest.raises(CommandError, match='violates PodSecurity "restricted'):
            admit("daemonsets")
        assert "created" in admit("deployments")
    finally:
        installed.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce-")


def rights(cluster: Cluster, account: str, namespace: str) -> set[str]:
    """All that the API server lets a ServiceAccount do there, as "verb resource.group [name]"."""
    user = f"system:serviceaccount:{NAMESPACE}:{account}"
    table = cluster.kubectl("auth", "can-i", "--list", "--no-headers", "--as", user, "--namespace", namespace)
    rows = [re.fullmatch(r"(\S*) +\[(.*)\] +\[(.*)\] +\[(.*)\]", line.rstrip()) for line in table.splitlines()]
    assert rows and all(rows), table
    return {
        f"{verb} {resource or url} {name}".rstrip()
        for resource, url, names, verbs in (row.groups() for row in rows if row)
        for verb in verbs.split()
        for name in names.split() or [""]
    }


def each(verbs: str, *resources: str) -> set[str]:
    return {f"{verb} {resource}" for verb in verbs.split() for resource in resources}


PROFILES = "claimprofiles.nodesteward.dev"
READ, WRITE = "get list watch", "create update patch delete deletecollection"
AGENT_RIGHTS = {
    *each("get", "nodes", "pods", "resourceclaims.resource.k8s.io"),
    *each("list watch", "nodes", PROFILES),
    *each("list watch create update delete", "resourceslices.resource.k8s.io"),
    *each("create", "nodereports.nodesteward.dev", "events.events.k8s.io"),
    "patch nodereports.nodesteward.dev/status",
}
RECLAIM_RIGHTS = {*each("list watch delete", "pods"), "create pods/eviction", "patch nodes/status"}
WATCHED = ["nodes", "pods", "persistentvolumeclaims", "persistentvolumes", "csinodes.storage.k8s.io", "namespaces"]
WATCHED += ["cordonpolicies.nodesteward.dev", "nodereports.nodesteward.dev", "resourceclaims.resource.k8s.io"]
WATCHED += ["network-attachment-definitions.k8s.cni.cncf.io"]
WATCHED += [f"spider{kind}.spiderpool.spidernet.io" for kind in ("ippools", "multusconfigs", "claimparameters")]
CONTROLLER_RIGHTS = {
    *each("list watch", *WATCHED),
    *each("create patch delete", "cordonpolicies.nodesteward.dev from-environment"),
    *each("list watch create update", PROFILES),
    *each("list watch create delete", "resourceclaimtemplates.resource.k8s.io"),
    *each("list watch create update delete", "deviceclasses.resource.k8s.io"),
    *each("create", "pods/eviction", "events.events.k8s.io"),
    *each("patch", "nodes", "nodes/status", "cordonpolicies.nodesteward.dev/status"),
    f"update {PROFILES}/status",
    "list nodes.metrics.k8s.io",
}
LEASE_RIGHTS = {
    "create leases.coordination.k8s.io",
    "get leases.coordination.k8s.io nodesteward-controller",
    "update leases.coordination.k8s.io nodesteward-controller",
}


@pytest.mark.parametrize(("namespace", "controllers_extra"), [(NAMESPACE, LEASE_RIGHTS), ("default", set())])
def test_the_accounts_can_do_nothing_more(installed: Chart, namespace: str, controllers_extra: set[str]) -> None:
    everyones = rights(installed.cluster, "default", namespace)
    assert rights(installed.cluster, "nodesteward-agent", namespace) - everyones == AGENT_RIGHTS
    controllers = rights(installed.cluster, "nodesteward-controller", namespace) - everyones
    assert controllers == CONTROLLER_RIGHTS | controllers_extra


def test_reclaim_adds_only_these_rights_and_takes_them_back(installed: Chart) -> None:
    def agents() -> set[str]:
        return rights(installed.cluster, "nodesteward-agent", "default")

    before = agents()
    installed.upgrade({**NOWHERE, "reclaim": {"enabled": True}})
    try:
        assert wait_for("more rights", lambda: agents() - before) == RECLAIM_RIGHTS
    finally:
        installed.upgrade(NOWHERE)
    wait_for("the rights to go", lambda: agents() == before)


@pytest.mark.parametrize(("role", "verbs"), [("view", READ), ("edit", f"{READ} {WRITE}"), ("admin", f"{READ} {WRITE}")])
def test_a_tenants_usual_role_covers_profiles_but_not_their_status(installed: Chart, role: str, verbs: str) -> None:
    def ours() -> set[str]:
        return {right for right in rights(installed.cluster, role, NAMESPACE) if "nodesteward.dev" in right}

    installed.kubectl("create", "rolebinding", role, "--clusterrole", role, "--serviceaccount", f"{NAMESPACE}:{role}")
    assert wait_for("the binding to take effect", ours) == each(verbs, PROFILES)
