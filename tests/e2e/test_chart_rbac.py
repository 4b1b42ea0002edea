"""What the API server makes of the chart when no pod runs: its accounts' rights, its webhook's reach, and its CRDs."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml
from chart_tools import OURS, Chart, Json

from support.harness import ROOT, Cluster, CommandError, wait_for

NAMESPACE = "chart-rights-test"
# No test here needs a pod to run.
NOWHERE = {component: {"nodeSelector": {"chart.test/nowhere": ""}} for component in ("agent", "controller")}


@pytest.fixture(scope="module")
def installed(cluster: Cluster) -> Iterator[Chart]:
    chart = Chart(cluster, NAMESPACE)
    with chart.namespace_made():
        chart.upgrade(NOWHERE)
        yield chart


def hooks(chart: Chart) -> list[Json]:
    text = chart.cluster.helm("get", "hooks", "nodesteward", "--namespace", NAMESPACE)
    return [item for item in yaml.safe_load_all(text) if item]


def admit(chart: Chart, spec: Json, **metadata: object) -> str:
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial", "namespace": NAMESPACE, **metadata}}
    return chart.cluster.kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps({**pod, "spec": spec}))


def test_the_controller_and_the_hook_meet_the_restricted_pod_security_standard(installed: Chart) -> None:
    workloads = installed.items("daemonsets,deployments", "--selector", OURS) + hooks(installed)
    specs = {item["kind"]: item["spec"]["template"]["spec"] for item in workloads if "spec" in item}
    installed.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")
    try:
        # The agent's refusal shows that the standard is in force.
        with pytest.raises(CommandError, match='violates PodSecurity "restricted'):
            admit(installed, specs["DaemonSet"])
        assert "created" in admit(installed, specs["Deployment"])
        # Its own account does not exist yet.
        assert "created" in admit(installed, {**specs["Job"], "serviceAccountName": "default"})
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
    *each("get", "nodes", "resourceclaims.resource.k8s.io"),
    *each("list watch", "nodes", PROFILES),
    *each("list watch create update delete", "resourceslices.resource.k8s.io"),
    *each("create", "nodereports.nodesteward.dev", "events.events.k8s.io"),
    "patch nodereports.nodesteward.dev/status",
    *each("create patch", "nodeheartbeats.nodesteward.dev"),
    "get deviceclasses.resource.k8s.io slot.nodesteward.dev",
}
RECLAIM_RIGHTS = {"patch nodes/status"}
PROXIED_RECLAIM_RIGHTS = {"delete pods", "create pods/eviction"}
POD_PROXY = "configmaps nodesteward-agent.pod-proxy"
WATCHED = ["nodes", "pods", "namespaces", "nodereports.nodesteward.dev", "resourceclaims.resource.k8s.io"]
WATCHED += ["nodeheartbeats.nodesteward.dev", "network-attachment-definitions.k8s.cni.cncf.io"]
WATCHED += [f"spider{kind}.spiderpool.spidernet.io" for kind in ("ippools", "multusconfigs", "claimparameters")]
CORDON_RIGHTS = {
    *each("list watch", "persistentvolumeclaims", "persistentvolumes", "csinodes.storage.k8s.io"),
    *each("list watch", "storageclasses.storage.k8s.io", "csidrivers.storage.k8s.io", "poddisruptionbudgets.policy"),
    *each("list watch", "resourceslices.resource.k8s.io", "devicetaintrules.resource.k8s.io"),
    *each("list watch", "cordonpolicies.nodesteward.dev", "daemonsets.apps"),
    *each("create patch delete", "cordonpolicies.nodesteward.dev from-environment"),
    *each("patch", "nodes", "cordonpolicies.nodesteward.dev/status"),
    "create pods/eviction",
    "list nodes.metrics.k8s.io",
}
CONTROLLER_RIGHTS = {
    *CORDON_RIGHTS,
    *each("list watch", *WATCHED),
    *each("list watch create update", PROFILES),
    *each("list watch create delete", "resourceclaimtemplates.resource.k8s.io"),
    *each("list watch create update delete", "deviceclasses.resource.k8s.io"),
    "create events.events.k8s.io",
    "create tokenreviews.authentication.k8s.io",
    "get pods",
    "patch nodes/status",
    f"update {PROFILES}/status",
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
    *each("list", "events.events.k8s.io", "endpointslices.discovery.k8s.io"),
    *each("get create patch delete", "poddisruptionbudgets.policy"),
}
WEBHOOK_RIGHTS = each(
    "list watch patch", "mutatingwebhookconfigurations.admissionregistration.k8s.io nodesteward-webhook"
) | each("list watch", "limitranges")
POWER_RIGHTS = {
    *each("list watch patch", "powerpolicies.nodesteward.dev"),
    "patch powerpolicies.nodesteward.dev/status",
}
CLEANUP_RIGHTS = {
    *each("list watch", "nodes", "pods", "cordonpolicies.nodesteward.dev", "cacheworkersets.nodesteward.dev"),
    *each("list watch", "resourceclaims.resource.k8s.io", "nodeheartbeats.nodesteward.dev"),
    *each("list watch delete", "resourceslices.resource.k8s.io", "deviceclasses.resource.k8s.io"),
    *each("list watch delete", "nodereports.nodesteward.dev"),
    *each("patch", "nodes", "nodes/status"),
    *each("list watch patch", "powerpolicies.nodesteward.dev"),
    "delete cordonpolicies.nodesteward.dev from-environment",
    "list clusterrolebindings.rbac.authorization.k8s.io",
}
LEASE_RIGHTS = {
    "create leases.coordination.k8s.io",
    "get leases.coordination.k8s.io nodesteward-controller",
    "update leases.coordination.k8s.io nodesteward-controller",
}


@pytest.mark.parametrize(
    ("namespace", "agents_extra", "controllers_extra"),
    [
        (NAMESPACE, each("get", POD_PROXY), LEASE_RIGHTS | each("list watch patch", POD_PROXY)),
        ("default", set(), set()),
    ],
)
def test_the_accounts_can_do_nothing_more(
    installed: Chart, namespace: str, agents_extra: set[str], controllers_extra: set[str]
) -> None:
    everyones = rights(installed.cluster, "default", namespace)
    assert rights(installed.cluster, "nodesteward-agent", namespace) - everyones == AGENT_RIGHTS | agents_extra
    controllers = rights(installed.cluster, "nodesteward-controller", namespace) - everyones
    assert controllers == CONTROLLER_RIGHTS | controllers_extra


def test_the_hooks_account_has_no_rights_until_it_runs_and_then_only_these(installed: Chart) -> None:
    def held(namespace: str) -> set[str]:
        return rights(installed.cluster, "nodesteward-cleanup", namespace) - everyones

    everyones = rights(installed.cluster, "default", NAMESPACE)
    assert held(NAMESPACE) == set()
    roles = yaml.safe_dump_all(item for item in hooks(installed) if item["kind"] != "Job")
    installed.kubectl("create", "--filename", "-", stdin=roles)
    try:
        lease = each("list patch delete", "leases.coordination.k8s.io nodesteward-controller")
        revisions = each("get patch", *(f"secrets sh.helm.release.v1.nodesteward.v{n}" for n in range(1, 52)))
        wait_for("the hook's rights", lambda: held(NAMESPACE) == CLEANUP_RIGHTS | lease | revisions)
        assert held("default") == CLEANUP_RIGHTS
    finally:
        installed.kubectl("delete", "--filename", "-", stdin=roles)


def test_a_switch_changes_only_its_own_rights(installed: Chart) -> None:
    def wait_for_rights(account: str, expected: set[str]) -> None:
        def difference() -> set[str]:
            return (rights(installed.cluster, account, "default") - everyones) ^ expected

        if wrong := difference():
            wait_for(f"{account} to gain or lose {sorted(wrong)}", lambda: not difference())

    everyones = rights(installed.cluster, "default", "default")
    # Each step also undoes the one before, and changes at most one job of each account.
    for switches, agents, controllers in [
        (
            {"reclaim": True, "cordon": False},
            AGENT_RIGHTS | RECLAIM_RIGHTS,
            (CONTROLLER_RIGHTS - CORDON_RIGHTS) | PROXIED_RECLAIM_RIGHTS,
        ),
        ({"cache": True}, AGENT_RIGHTS, CONTROLLER_RIGHTS | CACHE_RIGHTS),
        ({"webhook": True}, AGENT_RIGHTS, CONTROLLER_RIGHTS | WEBHOOK_RIGHTS),
        ({"power": True}, AGENT_RIGHTS, CONTROLLER_RIGHTS | POWER_RIGHTS),
    ]:
        installed.upgrade(NOWHERE | {job: {"enabled": enabled} for job, enabled in switches.items()})
        wait_for_rights("nodesteward-agent", agents)
        wait_for_rights("nodesteward-controller", controllers)


def test_a_webhook_that_is_down_stops_only_pods_that_cannot_do_without_it(installed: Chart) -> None:
    def is_stopped(namespace: str, annotations: Json | None = None, **spec: object) -> bool:
        containers = [{"name": "main", "image": "none"}]
        try:
            admit(installed, {"containers": containers, **spec}, namespace=namespace, annotations=annotations)
        except CommandError as error:
            hook = "required" if namespace == "default" else "profile"
            assert f'failed calling webhook "{hook}.pods.nodesteward.dev"' in str(error)
            return True
        return False

    installed.upgrade(NOWHERE | {"webhook": {"enabled": True}})
    profile, level = {"nodesteward.dev/profile": "a"}, "katalyst.kubewharf.io/qos_level"
    installed.kubectl("label", "namespace", "default", NAMESPACE, "nodesteward.dev/webhook=required")
    try:
        wait_for("the API server to take up the webhook", lambda: is_stopped("default", {level: "reclaimed_cores"}))
        assert is_stopped("default", profile)
        assert is_stopped("default", schedulerName="katalyst-scheduler")
        assert is_stopped("default", resourceClaims=[{"name": "a", "resourceClaimTemplateName": "a"}])

        assert not is_stopped("default")
        assert not is_stopped("default", {level: "shared_cores"}, schedulerName="another")
        assert not is_stopped("default", resourceClaims=[{"name": "a", "resourceClaimName": "a"}])
        assert not is_stopped(NAMESPACE, profile)
        assert is_stopped("kube-public", profile)
        assert not is_stopped("kube-public", {level: "reclaimed_cores"})
    finally:
        installed.kubectl("label", "namespace", "default", NAMESPACE, "nodesteward.dev/webhook-")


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
    for role, (verbs, to_scale) in roles.items():
        wait_for_rights(role, each(verbs, PROFILES, *CACHES) | each(to_scale, *(f"{kind}/scale" for kind in CACHES)))


def test_the_crds_upgrade_with_the_chart_and_outlive_it(installed: Chart, tmp_path: Path) -> None:
    def policy() -> Json:
        return installed.cluster.get("cordonpolicy", "idle-workers")

    def columns() -> list[str]:
        (version,) = installed.cluster.get("crd", "cordonpolicies.nodesteward.dev")["spec"]["versions"]
        return [column["name"] for column in version["additionalPrinterColumns"]]

    newer = shutil.copytree(ROOT / "deploy/chart", tmp_path / "chart")
    crd = newer / "files/crds/cordonpolicies.yaml"
    crd.write_text(crd.read_text().replace("name: Wanted,", "name: Needed,"))
    installed.kubectl("apply", "--filename", "examples/cordon-policy.yaml")
    uid = policy()["metadata"]["uid"]

    installed.cluster.helm("upgrade", "nodesteward", newer, "--namespace", NAMESPACE)
    assert "Needed" in columns()

    installed.uninstall()
    installed.upgrade(NOWHERE)
    assert "Wanted" in columns()
    assert policy()["metadata"]["uid"] == uid
