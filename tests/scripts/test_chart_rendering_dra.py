"""What the Helm chart renders for DRA, and for the configs of the SR-IOV and RDMA plugins."""

import json

import pytest
import yaml
from chart_rendering import (
    args,
    default_config_text,
    helm_template,
    host_mounts,
    of_kind,
    only_daemonset,
    only_deployment,
    render,
)

SRIOV = {
    "resourceList": [
        {
            "resourceName": "fast_vf",
            "excludeTopology": True,
            "additionalInfo": {"*": {"zone": "007"}},
            "selectors": [{"vendors": ["8086"], "devices": ["1e10"], "isRdma": True, "needVhostNet": False}],
        }
    ],
    "configList": [{"resourceName": "hca", "rdmaHcaMax": 64, "selectors": {"deviceIDs": ["1017"]}}],
    "devices": [{"name": "gpu", "count": 1, "attributes": {"memoryGiB": 80, "pci": True}}],
}


def granted(objects):
    return {name for role in of_kind(objects, "ClusterRole") for rule in role["rules"] for name in rule["resources"]}


def test_the_switch_takes_the_rights_with_it_and_leaves_the_mounts_for_claims_from_before():
    on, off = render(), render({"dra": {"enabled": False}, "cleanup": {"enabled": False}})
    for workload in (only_daemonset, only_deployment):
        assert "--no-dra" in args(workload(off))
        assert "--no-dra" not in args(workload(on))
    assert host_mounts(only_daemonset(on)) == host_mounts(only_daemonset(off))
    assert granted(off) == {
        *("nodes", "nodes/status", "pods", "pods/eviction", "persistentvolumeclaims", "persistentvolumes", "csinodes"),
        *("nodereports", "nodereports/status", "nodeheartbeats", "cordonpolicies", "cordonpolicies/status"),
        # Cordoning reads these, whichever driver the devices have.
        *(
            "daemonsets",
            "poddisruptionbudgets",
            "storageclasses",
            "csidrivers",
            "deviceclasses",
            "resourceslices",
            "devicetaintrules",
        ),
    }


def test_the_switch_means_nothing_to_an_agent_without_a_token():
    silent = {"report": {"enabled": False}}
    on, off = (only_daemonset(render({"agent": silent, "dra": {"enabled": enabled}})) for enabled in (True, False))
    assert on == off
    assert "/var/lib/kubelet/plugins/nodesteward.dev" in host_mounts(on)


@pytest.mark.parametrize(("shared", "value"), [(None, "kube-system"), ([], ""), (["a", "007"], "a,007")])
def test_the_shared_namespaces_reach_the_controller(shared, value):
    flags = args(only_deployment(render({} if shared is None else {"dra": {"sharedNamespaces": shared}})))
    assert flags[flags.index("--shared-namespaces") + 1] == value


def test_the_api_is_left_to_the_config_unless_it_is_set():
    assert [flag for flag in args(only_daemonset(render())) if flag.startswith("--api")] == []
    assert "--api=dra" in args(only_daemonset(render({"agent": {"api": "dra"}})))


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"dra": {"enabled": "no"}}, "enabled"),
        ({"dra": {"sharedNamespaces": ["a,b"]}}, "sharedNamespaces"),
        ({"dra": {"enabled": False}, "agent": {"api": "dra"}}, "agent.api is dra"),
    ],
)
def test_bad_values_are_refused_by_name(values, complaint):
    result = helm_template(values)
    assert result.returncode != 0
    assert complaint in result.stderr


def test_the_plugins_configs_keep_their_types_as_a_map_and_as_a_file(tmp_path):
    assert yaml.safe_load(default_config_text({"agent": {"config": SRIOV}})) == SRIOV
    path = tmp_path / "sriov.json"
    path.write_text(json.dumps(SRIOV, indent="\t"))
    assert default_config_text({}, "--set-file", f"agent.config={path}") == path.read_text()


@pytest.mark.parametrize(
    ("config", "field"),
    [
        ("{resourceList: [{selectors: {vendors: [8086]}}]}", "resourceList[0].selectors.vendors[0]"),
        ("{resourceList: [{selectors: [{pKeys: [0x8001]}]}]}", "resourceList[0].selectors[0].pKeys[0]"),
        ("{configList: [{selectors: {deviceIDs: [1e10]}}]}", "configList[0].selectors.deviceIDs[0]"),
        ("{libraries: [{env: {FAST: on}}]}", "libraries[0].env.FAST"),
    ],
)
def test_text_that_helm_took_for_something_else_is_refused(config, field):
    result = helm_template(f"agent: {{config: {config} }}")
    assert result.returncode != 0
    assert f"agent.config.{field}: Helm read this as" in result.stderr
