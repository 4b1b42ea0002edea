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
CACHES = ["cacheworkersets.nodesteward.dev", "alluxioruntimes.nodesteward.dev"]
MADE_FOR_CACHES = ["statefulsets.apps", "statefulsets.apps.kruise.io", "daemonsets.apps", "jobs.batch"]
CACHE_RIGHTS = {
    *each("get list watch patch", *CACHES),
    *each("patch", *(f"{kind}/status" for kind in CACHES)),
    "create cacheworkersets.nodesteward.dev",
    *each("list watch", "datasets.data.fluid.io"),
    *each("get list watch create patch", *MADE_FOR_CACHES, "services", "configmaps"),
    *each("delete", "statefulsets.apps", "jobs.batch", "services", "pods"),
    "patch pods",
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


@pytest.mark.parametrize(
    ("job", "account", "added"),
    [("reclaim", "nodesteward-agent", RECLAIM_RIGHTS), ("cache", "nodesteward-controller", CACHE_RIGHTS)],
    ids=["reclaim", "cache"],
)
def test_a_job_adds_only_these_rights_and_takes_them_back(
    installed: Chart, job: str, account: str, added: set[str]
) -> None:
    def held() -> set[str]:
        return rights(installed.cluster, account, "default")

    before = held()
    installed.upgrade({**NOWHERE, job: {"enabled": True}})
    try:
        assert wait_for("more rights", lambda: held() - before) == added
    finally:
        installed.upgrade(NOWHERE)
    wait_for("the rights to go", lambda: held() == before)


def test_a_tenants_usual_roles_cover_our_kinds_but_not_their_status(installed: Chart) -> None:
    def wait_for_rights(role: str, expected: set[str]) -> None:
        def ours() -> set[str]:
            return {right for right in rights(installed.cluster, role, NAMESPACE) if "nodesteward.dev" in right}

        wait_for(f"{role} to have just {sorted(expected)}", lambda: ours() == expected)

    roles = {"view": (READ, "get"), **dict.fromkeys(("edit", "admin"), (f"{READ} {WRITE}", "get update patch"))}
    for role, (verbs, _) in roles.items():
        installed.kubectl(
            "create", "rolebinding", role, f"--clusterrole={role}", f"--serviceaccount={NAMESPACE}:{role}"
        )
        wait_for_rights(role, each(verbs, PROFILES))

    installed.upgrade({**NOWHERE, "cache": {"enabled": True}})
    try:
        for role, (verbs, to_scale) in roles.items():
            wait_for_rights(
                role, each(verbs, PROFILES, *CACHES) | each(to_scale, *(f"{kind}/scale" for kind in CACHES))
            )
    finally:
        installed.upgrade(NOWHERE)
