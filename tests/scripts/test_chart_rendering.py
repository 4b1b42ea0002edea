"""What the Helm chart renders. Needs helm, but no cluster."""

import collections
import json
import re
import subprocess

import pytest
import yaml
from chart_rendering import (
    CHART,
    EVERYTHING,
    REPOSITORY,
    config_text,
    default_config_text,
    helm_program,
    helm_template,
    host_mounts,
    of_kind,
    only_daemonset,
    only_deployment,
    pod_spec,
    render,
)

VERSION = (REPOSITORY / "VERSION").read_text().strip()
POOL_LABEL = "example.com/pool"


def components(objects):
    """The kinds of object that each component has."""
    kinds = collections.defaultdict(set)
    for item in objects:
        kinds[item["metadata"]["labels"].get("app.kubernetes.io/component")].add(item["kind"])
    return kinds


def value_names(values, prefix=""):
    for key, value in values.items():
        if isinstance(value, dict) and (prefix in ("", "monitoring.") or key == "report"):
            yield from value_names(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def runs_on(daemonset, node_labels):
    affinity = pod_spec(daemonset).get("affinity")
    if not affinity:
        return True
    (term,) = affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    (requirement,) = term["matchExpressions"]
    listed = node_labels.get(requirement["key"]) in requirement["values"]
    return {"In": listed, "NotIn": not listed}[requirement["operator"]]


def with_pools(*label_values):
    pools = {value: {"config": {"domain": f"pool{index}.example"}} for index, value in enumerate(label_values)}
    return {"agent": {"config": {"domain": "default.example"}, "poolLabel": POOL_LABEL, "pools": pools}}


def test_versions_equal_the_version_file():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert (chart["version"], chart["appVersion"]) == (VERSION, VERSION)
    assert pod_spec(only_daemonset(render()))["containers"][0]["image"] == f"localhost/nodesteward:{VERSION}"


def test_lint_passes_with_the_example_values():
    example = REPOSITORY / "examples/values-mock.yaml"
    subprocess.run([helm_program(), "lint", "--strict", CHART, "--values", example], check=True)


def test_the_manual_lists_every_value():
    manual = (REPOSITORY / "docs/how-to/install.md").read_text()
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert [name for name in value_names(values) if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("values", [{}, {"agent": {"config": {}}}, {"agent": {"config": None}}])
def test_without_a_config_nothing_is_offered(values):
    assert yaml.safe_load(default_config_text(values)) == {"devices": []}


def test_the_agent_is_critical_runs_everywhere_and_never_surges():
    daemonset = only_daemonset(render())
    assert daemonset["spec"]["updateStrategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    assert pod_spec(daemonset)["priorityClassName"] == "system-node-critical"
    assert pod_spec(daemonset)["tolerations"] == [{"operator": "Exists"}]


def test_the_agent_has_one_capability():
    spec = pod_spec(only_daemonset(render()))
    context = spec["containers"][0]["securityContext"]
    assert context["capabilities"] == {"drop": ["ALL"], "add": ["DAC_READ_SEARCH"]}
    assert not context["privileged"] and not context["allowPrivilegeEscalation"]
    assert context["readOnlyRootFilesystem"]
    assert context["seccompProfile"] == {"type": "RuntimeDefault"}


def test_the_agent_has_a_token_and_rights_only_to_report():
    spec = pod_spec(only_daemonset(render({"agent": {"report": {"interval": "1m30s", "fullInterval": "20m"}}})))
    assert (spec["serviceAccountName"], spec["automountServiceAccountToken"]) == ("nodesteward-agent", True)
    assert {"--report-interval=1m30s", "--full-report-interval=20m"} <= set(spec["containers"][0]["args"])

    objects = render({"agent": {"report": {"enabled": False}}})
    spec = pod_spec(only_daemonset(objects))
    assert (spec.get("serviceAccountName"), spec["automountServiceAccountToken"]) == (None, False)
    assert "--no-report" in spec["containers"][0]["args"]
    assert components(objects)["agent"] == {"ConfigMap", "DaemonSet"}


def test_only_the_directories_that_it_writes_to_are_mounted_writable():
    values = {"agent": {"hostPaths": ["/dev", "/dev/", "/opt/a: b"], "kubeletDir": "/data/kubelet/"}}
    assert host_mounts(only_daemonset(render(values))) == {
        "/var/lib/kubelet/device-plugins": ("/data/kubelet/device-plugins", False, None),
        "/var/lib/kubelet/plugins_registry": ("/data/kubelet/plugins_registry", False, None),
        "/var/lib/kubelet/plugins/nodesteward.dev": ("/data/kubelet/plugins/nodesteward.dev", False, None),
        "/var/lib/kubelet/pod-resources": ("/data/kubelet/pod-resources", True, None),
        "/var/run/cdi": ("/var/run/cdi", False, None),
        "/var/run/k8s.cni.cncf.io/devinfo/dp": ("/var/run/k8s.cni.cncf.io/devinfo/dp", False, None),
        "/host/dev": ("/dev", True, "HostToContainer"),
        "/host/opt/a: b": ("/opt/a: b", True, "HostToContainer"),
    }
    assert host_mounts(only_daemonset(render()))["/host"] == ("/", True, "HostToContainer")


def test_port_and_image_follow_their_values():
    digest = "sha256:" + "ab" * 32
    image = {"repository": "registry.example:5000/steward", "digest": digest, "pullSecrets": ["007"]}
    spec = pod_spec(only_daemonset(render({"image": image, "agent": {"port": 19817}})))
    (container,) = spec["containers"]
    assert container["image"] == f"registry.example:5000/steward@{digest}"
    assert spec["imagePullSecrets"] == [{"name": "007"}]
    assert "--listen=:19817" in container["args"]
    assert container["ports"] == [{"name": "http", "containerPort": 19817, "hostPort": 19817}]


def test_a_config_change_leaves_the_daemonsets_as_they_are():
    changed = with_pools("a")
    changed["agent"]["config"] = changed["agent"]["pools"]["a"]["config"] = {"domain": "changed.example"}
    before, after = render(with_pools("a")), render(changed)
    assert of_kind(before, "DaemonSet") == of_kind(after, "DaemonSet")
    assert of_kind(before, "ConfigMap") != of_kind(after, "ConfigMap")


def test_every_node_gets_exactly_one_agent_with_its_own_config():
    label_values = ["gpu", "GPU", "a_b", "a.b", "a-b", "default", "true", "0403", "1.10", "", "x" * 63, "x" * 62 + "y"]
    objects = render(with_pools(*label_values), release="r" * 53)
    daemonsets = of_kind(objects, "DaemonSet")

    def domains_on(node_labels):
        return [yaml.safe_load(config_text(objects, d))["domain"] for d in daemonsets if runs_on(d, node_labels)]

    for index, value in enumerate(label_values):
        assert domains_on({POOL_LABEL: value}) == [f"pool{index}.example"]
    assert domains_on({}) == domains_on({POOL_LABEL: "unlisted"}) == ["default.example"]

    names = [daemonset["metadata"]["name"] for daemonset in daemonsets]
    assert len(set(names)) == len(label_values) + 1
    for daemonset in daemonsets:
        selector = daemonset["spec"]["selector"]["matchLabels"]
        for text in [daemonset["metadata"]["name"], *selector.values()]:
            assert re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text)
        selected = [d for d in daemonsets if selector.items() <= d["spec"]["template"]["metadata"]["labels"].items()]
        assert selected == [daemonset]


def test_the_first_pool_keeps_the_default_daemonsets_immutable_selector():
    before = only_daemonset(render())
    (after,) = [daemonset for daemonset in of_kind(render(with_pools("a")), "DaemonSet") if runs_on(daemonset, {})]
    assert after["metadata"]["name"] == before["metadata"]["name"]
    assert after["spec"]["selector"] == before["spec"]["selector"]


def test_null_removes_a_pool():
    assert render(with_pools("a", "b"), "--set", "agent.pools.b=null") == render(with_pools("a"))


def test_pod_labels_cannot_take_a_pod_out_of_its_daemonset():
    daemonset = only_daemonset(render({"agent": {"podLabels": {"team": "007", "nodesteward.dev/agent": "mine"}}}))
    selector = daemonset["spec"]["selector"]["matchLabels"]
    assert daemonset["spec"]["template"]["metadata"]["labels"] == {**selector, "team": "007"}


def test_output_is_deterministic():
    values = EVERYTHING | with_pools("c", "a", "B", "d_1")
    # An upgrade must not differ from an install either: Argo CD renders every sync as one.
    results = [helm_template(values, *flags) for flags in ([], [], [], ["--is-upgrade"])]
    assert {(result.returncode, result.stdout) for result in results} == {(0, results[0].stdout)}


def test_a_config_map_keeps_its_text_and_numbers():
    usb = [{"vendor": "0403", "product": "05e3", "serial": "12345678901234567890"}]
    device = {"name": "on", "env": {"A": "{{ .Release.Name }}: $(name)"}, "groups": [{"count": 10000000, "usb": usb}]}
    text = default_config_text({"agent": {"config": {"devices": [device]}}})
    assert yaml.safe_load(text) == {"devices": [device]}
    assert "count: 10000000\n" in text


@pytest.mark.parametrize(
    "text",
    [
        "---\n# größe {{ fail }}\n\ndevices:\n  - {name: tty, groups: [{usb: [{vendor: 0403, product: 0x6001}]}]}\n",
        "  domain: indented.example \r\n  devices: []\t\r\n",
        "devices: []",
    ],
)
def test_a_config_file_arrives_byte_for_byte(tmp_path, text):
    path = tmp_path / "config.yaml"
    path.write_bytes(text.encode())
    assert default_config_text({}, "--set-file", f"agent.config={path}") == text


@pytest.mark.parametrize("unquoted", ["0403", "0x6001", "05e3"])
def test_an_id_that_helm_took_for_a_number_is_refused(unquoted):
    result = helm_template(f"agent: {{config: {{devices: [{{groups: [{{usb: [{{vendor: {unquoted} }}]}}]}}]}}}}")
    assert result.returncode != 0
    assert "agent.config.devices[0].groups[0].usb[0].vendor" in result.stderr
    assert "put it in quotes" in result.stderr


@pytest.mark.parametrize(
    ("agent", "complaint"),
    [
        ({"pools": {"a": {"config": {}}}}, "agent.poolLabel is empty"),
        ({"poolLabel": "p", "pools": {"a b": {"config": {}}}}, '"a b" cannot be the value of a node label'),
        ({"poolLabel": "p", "pools": {"a": {"devices": []}}}, "config"),
        ({"poolLabel": "pool=a"}, "poolLabel"),
        ({"config": ""}, "config"),
        ({"config": []}, "config"),
        ({"confg": {}}, "confg"),
        ({"hostPaths": ["dev"]}, "hostPaths"),
        ({"api": "cdi"}, "api"),
        ({"api": "dra", "report": {"enabled": False}}, "agent.api is dra"),
        ({"port": 70000}, "port"),
        ({"maxUnavailable": 0}, "maxUnavailable"),
        ({"report": {"interval": 60}}, "interval"),
        ({"report": {"interval": "0s"}}, "interval"),
    ],
)
def test_bad_values_are_refused_by_name(agent, complaint):
    result = helm_template({"agent": agent})
    assert result.returncode != 0
    assert complaint in result.stderr


@pytest.mark.parametrize(
    "controller",
    [
        *({"cpuThreshold": value} for value in ("junk", 0.3, 300, 0)),
        {"memoryThreshold": "30%"},
        {"replicas": 0},
        {"leaseDuration": "15"},
        {"treshold": 30},
    ],
    ids=json.dumps,
)
def test_bad_controller_values_are_refused_by_name(controller):
    result = helm_template({"controller": controller})
    assert result.returncode != 0
    assert next(iter(controller)) in result.stderr


def test_the_crds_are_the_plain_files_marked_to_be_kept():
    files = [yaml.safe_load(path.read_text()) for path in sorted((CHART / "files/crds").iterdir())]
    crds = of_kind(render(), "CustomResourceDefinition")
    assert [(crd["metadata"]["name"], crd["spec"]) for crd in crds] == [
        (f["metadata"]["name"], f["spec"]) for f in files
    ]
    assert {crd["metadata"]["annotations"]["helm.sh/resource-policy"] for crd in crds} == {"keep"}
    assert of_kind(render({"crds": {"enabled": False}}), "CustomResourceDefinition") == []


@pytest.mark.parametrize(
    ("version", "without_rules", "has_field_paths"),
    [
        ("1.21.0", {"AlluxioRuntime", "CacheWorkerSet", "ClaimProfile", "CordonPolicy", "PowerPolicy"}, False),
        ("1.27.16-eks-1", {"ClaimProfile"}, False),
        ("1.33.4", {"ClaimProfile"}, True),
        ("1.34.0", set(), True),
    ],
)
def test_an_older_cluster_gets_only_the_rules_that_it_accepts(version, without_rules, has_field_paths):
    def texts(*flags):
        crds = of_kind(render({}, *flags), "CustomResourceDefinition")
        return {crd["spec"]["names"]["kind"]: json.dumps(crd["spec"]) for crd in crds}

    newest, older = texts(), texts("--kube-version", version)
    rules = {kind: text.count('"rule":') for kind, text in older.items()}
    lost = {kind: count for kind, count in rules.items() if count != newest[kind].count('"rule":')}
    assert lost == dict.fromkeys(without_rules, 0)
    assert any('"fieldPath":' in text for text in older.values()) == has_field_paths


def test_a_cluster_that_is_too_old_is_refused_in_one_line():
    result = helm_template({}, "--kube-version", "1.20.15")
    assert result.returncode != 0
    assert "requires kubeVersion" in result.stderr


def test_every_field_of_the_crds_is_described():
    def undescribed(schema, path):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            if "description" not in field and name not in ("apiVersion", "kind", "metadata"):
                yield f"{path}.{name}"
            yield from undescribed(field, f"{path}.{name}")

    for crd in of_kind(render(), "CustomResourceDefinition"):
        (version,) = crd["spec"]["versions"]
        assert list(undescribed(version["schema"]["openAPIV3Schema"], crd["spec"]["names"]["kind"])) == []


@pytest.mark.parametrize(
    ("controller", "environment"),
    [
        ({}, {}),
        ({"cpuThreshold": None, "memoryThreshold": 1}, {"MEMORY_THRESHOLD": "1"}),
        ({"cpuThreshold": 100, "memoryThreshold": 45}, {"CPU_THRESHOLD": "100", "MEMORY_THRESHOLD": "45"}),
    ],
)
def test_only_thresholds_that_are_set_reach_the_environment(controller, environment):
    (container,) = pod_spec(only_deployment(render({"controller": controller})))["containers"]
    variables = [variable for variable in container["env"] if variable["name"] != "POD_IP"]
    assert {variable["name"]: variable["value"] for variable in variables} == environment


def test_the_controllers_switch_takes_its_rights_with_it():
    assert "controller" in components(render())
    assert "controller" not in components(render({"controller": {"enabled": False}}))


def test_the_right_to_evict_has_a_switch_of_its_own():
    def rules(values):
        return [rule for role in of_kind(render(values), "ClusterRole") for rule in role["rules"]]

    without = rules({"controller": {"allowEviction": False}})
    assert [rule["resources"] for rule in rules({}) if rule not in without] == [["pods/eviction"]]


@pytest.mark.parametrize("namespace", ["default", "007"])
def test_each_role_is_bound_to_the_account_of_its_own_pods(namespace):
    objects = render({}, "--namespace", namespace, release="r" * 53)
    by_key = {(item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]): item for item in objects}
    assert len(by_key) == len(objects)
    (hook,) = of_kind(objects, "Job")
    workloads = {"agent": only_daemonset(objects), "controller": only_deployment(objects), "cleanup": hook}

    bindings = of_kind(objects, "RoleBinding") + of_kind(objects, "ClusterRoleBinding")
    assert len(bindings) == 7
    for binding in bindings:
        role = by_key[binding["roleRef"]["kind"], binding["metadata"].get("namespace"), binding["roleRef"]["name"]]
        account = pod_spec(workloads[role["metadata"]["labels"]["app.kubernetes.io/component"]])["serviceAccountName"]
        assert binding["subjects"] == [{"kind": "ServiceAccount", "name": account, "namespace": namespace}]
        assert ("ServiceAccount", namespace, account) in by_key


def test_the_controller_is_two_unprivileged_replicas():
    deployment = only_deployment(render())
    spec = pod_spec(deployment)
    assert deployment["spec"]["replicas"] == 2
    assert spec["securityContext"]["runAsNonRoot"] and spec["securityContext"]["runAsUser"] > 0
    assert spec["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


def test_the_controller_tolerates_a_cordon_whatever_the_values_say():
    spec = pod_spec(only_deployment(render({"controller": {"tolerations": []}})))
    assert spec["tolerations"] == [
        {"key": key, "operator": "Exists", "effect": "NoSchedule"}
        for key in ("node.kubernetes.io/unschedulable", "nodesteward.dev/idle")
    ]


def test_the_controller_has_no_hard_rule_that_would_keep_a_node_open():
    spec = pod_spec(only_deployment(render()))
    assert {rule for rules in spec["affinity"].values() for rule in rules} == {
        "preferredDuringSchedulingIgnoredDuringExecution"
    }
    assert {spread["whenUnsatisfiable"] for spread in spec["topologySpreadConstraints"]} == {"ScheduleAnyway"}
