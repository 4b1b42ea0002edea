"""What disabling the agent, devices or cordoning takes away, and what the last release's values render."""

import json
import shutil

import pytest
import yaml
from chart_rendering import (
    CHART,
    EVERYTHING,
    args,
    helm_template,
    host_mounts,
    of_kind,
    only_daemonset,
    only_deployment,
    pod_spec,
    render,
    rights,
)

OFF, ON = {"enabled": False}, {"enabled": True}
KUBELET = "/var/lib/kubelet"
FOR_PLUGINS = {f"{KUBELET}/device-plugins", f"{KUBELET}/pod-resources", "/var/run/k8s.cni.cncf.io/devinfo/dp"}
FOR_EITHER = {f"{KUBELET}/plugins_registry", f"{KUBELET}/plugins/nodesteward.dev", "/var/run/cdi", "/host"}
FOR_RECLAIM = {KUBELET, f"{KUBELET}/plugins/reclaim.nodesteward.dev", "/host/sys/fs/cgroup", "/host/run/nri"}
FOR_REPORTS = {"/host/proc", "/host/sys"}


@pytest.mark.parametrize(
    ("values", "mounts", "user", "capabilities"),
    [
        ({}, FOR_PLUGINS | FOR_EITHER, 0, ["DAC_READ_SEARCH"]),
        ({"dra": OFF}, FOR_PLUGINS | FOR_EITHER, 0, ["DAC_READ_SEARCH"]),
        ({"devices": OFF}, FOR_EITHER, 0, ["DAC_READ_SEARCH"]),
        ({"devices": OFF, "dra": OFF}, FOR_REPORTS, 65532, None),
        (
            {"devices": OFF, "dra": OFF, "reclaim": ON},
            FOR_REPORTS | FOR_RECLAIM,
            0,
            ["DAC_OVERRIDE", "SYS_NICE", "KILL", "SYS_PTRACE", "SYS_ADMIN", "NET_ADMIN"],
        ),
    ],
    ids=["default", "devices", "dra", "reports", "reclaim"],
)
def test_the_agent_has_only_what_its_jobs_need(values, mounts, user, capabilities):
    daemonset = only_daemonset(render(values))
    spec = pod_spec(daemonset)
    (container,) = spec["containers"]
    context = container["securityContext"]
    assert host_mounts(daemonset).keys() == mounts
    assert {volume["name"] for volume in spec["volumes"]} == {mount["name"] for mount in container["volumeMounts"]}
    assert (context["runAsUser"], context["capabilities"].get("add")) == (user, capabilities)
    assert ("--no-devices" in args(daemonset)) == ("devices" in values)


def test_device_plugins_can_lie_outside_the_kubelets_directory():
    k0s = {"kubeletDir": "/var/lib/k0s/kubelet", "devicePluginDir": f"{KUBELET}/device-plugins/"}
    daemonset = only_daemonset(render({"agent": k0s, "reclaim": ON}))
    mounts = host_mounts(daemonset)
    (directory,) = [flag.partition("=")[2] for flag in args(daemonset) if flag.startswith("--plugin-directory=")]
    assert mounts[directory] == (f"{KUBELET}/device-plugins", False, None)
    # No mount point can be made in that read-only mount.
    assert not directory.startswith(KUBELET)
    assert mounts[f"{KUBELET}/plugins_registry"][0] == "/var/lib/k0s/kubelet/plugins_registry"


def test_without_cordoning_the_controller_can_neither_cordon_nor_evict():
    on, off = render(), render({"cordon": OFF, "controller": {"cpuThreshold": 20}})
    assert set(args(only_deployment(off))) ^ set(args(only_deployment(on))) == {"--no-cordon"}
    assert [variable["name"] for variable in pod_spec(only_deployment(off))["containers"][0]["env"]] == ["POD_IP"]
    assert only_daemonset(on) == only_daemonset(off)
    assert rights(render({"cordon": OFF, "dra": OFF}), "nodesteward-controller") == {
        *(
            f"{verb} {kind}"
            for verb in ("list", "watch")
            for kind in ("nodes", "pods", "nodereports", "nodeheartbeats")
        ),
        "patch nodes/status",
    }


def test_without_agents_nothing_of_theirs_is_left():
    def names(objects):
        return {(item["kind"], item["metadata"]["name"]) for item in objects}

    everything = names(render(EVERYTHING))
    agents = {(kind, name) for kind, name in everything if name.startswith("nodesteward-agent")}
    assert {"DaemonSet", "ClusterRole", "PodMonitor", "ValidatingAdmissionPolicy"} <= {kind for kind, _ in agents}
    assert names(render(EVERYTHING, "--set", "agent.enabled=false")) == everything - agents


@pytest.mark.parametrize("component", ["agent", "controller"])
def test_each_daemon_has_a_log_format_of_its_own(component):
    objects = render({component: {"logFormat": "json"}})
    workloads = {"agent": only_daemonset(objects), "controller": only_deployment(objects)}
    assert [name for name, workload in workloads.items() if "--log-format=json" in args(workload)] == [component]


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["same", "on"])
def test_the_reused_values_of_the_last_release_render_as_the_defaults_do(tmp_path, values):
    # With --reuse-values, Helm puts the old release's values in the place of values.yaml.
    chart = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(CHART.parents[1] / "tests/formats/0.1.0/given/values.yaml", chart / "values.yaml")
    assert render(values, chart=chart) == render(values)


@pytest.mark.parametrize("section", ["devices", "dra", "reclaim", "cache", "cordon", "webhook", "monitoring"])
def test_a_section_that_is_set_to_null_is_refused_by_name(section):
    result = helm_template({section: None})
    assert result.returncode != 0
    assert section in result.stderr and "schema" in result.stderr


def test_every_value_has_a_schema_and_a_comment():
    def unknown(values, schema):
        for key, value in values.items():
            if key not in schema["properties"]:
                yield key
            elif isinstance(value, dict) and "properties" in schema["properties"][key]:
                yield from unknown(value, schema["properties"][key])

    text = (CHART / "values.yaml").read_text()
    assert list(unknown(yaml.safe_load(text), json.loads((CHART / "values.schema.json").read_text()))) == []

    def uncommented(mapping):
        for key, value in mapping.value:
            if key.value in ("resources", "nodeSelector") or not isinstance(value, yaml.MappingNode) or not value.value:
                if not lines[key.start_mark.line - 1].lstrip().startswith("#"):
                    yield key.value
            else:
                yield from uncommented(value)

    lines = text.splitlines()
    assert list(uncommented(yaml.compose(text))) == []


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"devices": {"enabled": "no"}}, "enabled"),
        ({"cordon": {"enable": False}}, "enable"),
        ({"agent": {"devicePluginDir": "device-plugins"}}, "devicePluginDir"),
        ({"agent": {"logFormat": "logfmt"}}, "logFormat"),
    ],
)
def test_bad_values_are_refused_by_name(values, complaint):
    result = helm_template(values)
    assert result.returncode != 0
    assert complaint in result.stderr


def test_only_the_agent_ever_mounts_the_host():
    objects = render(EVERYTHING)
    others = of_kind(objects, "Deployment") + of_kind(objects, "Job")
    assert [pod_spec(workload).get("volumes") for workload in others] == [None, None]
