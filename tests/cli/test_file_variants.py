"""Each reader gives the right value however its file was saved, or names the line and the cause.

test_replay.py has the forms of a trace, and test_kubeconfig_files.py, test_sriov.py and test_rdma_shared.py theirs.
"""

import codecs
import json
import os
import re
import subprocess
import threading

import pytest
import yaml
from advertised_devices import SAVED_AS
from saved_cluster import node, report

from support.claim_tools import as_list, host_local, link, network, profile
from support.harness import BINARY


def block(value):
    """With an anchor and aliases for each part that it has twice."""
    return yaml.safe_dump(value, sort_keys=False)


def utf16(text, mark=codecs.BOM_UTF16_LE):
    return mark + text.replace("\n", "\r\n").encode("utf-16-be" if mark == codecs.BOM_UTF16_BE else "utf-16-le")


def merged(value):
    """All of it comes through a merge key."""
    return "<<:\n" + "".join(f"  {line}\n" for line in block(value).splitlines())


FORMS = {
    "BOM": lambda value: codecs.BOM_UTF8 + block(value).encode(),
    "CRLF": lambda value: block(value).replace("\n", "\r\n").encode(),
    "CR": lambda value: block(value).replace("\n", "\r").encode(),
    "UTF-16 LE": lambda value: utf16(block(value)),
    "UTF-16 BE": lambda value: utf16(block(value), codecs.BOM_UTF16_BE),
    "UTF-16 without a mark": lambda value: utf16(block(value), b""),
    "comments": lambda value: ("# café\n\n" + block(value).replace(":\n", ": # a: b\n") + "# end").encode(),
    "a comment in Latin-1": lambda value: ("# café\n" + block(value)).encode("latin-1"),
    "separators": lambda value: f"%YAML 1.1\n---\n{block(value)}...\n---\n# nothing\n".encode(),
    "tabs after colons": lambda value: block(value).replace(":\n", ":\t\n").encode(),
    "a merge key": lambda value: merged(value).encode(),
    "flow": lambda value: yaml.safe_dump(value, default_flow_style=True).encode(),
    **{
        f"JSON, {name}": lambda value, save=save: save(json.dumps(value, indent=2))
        for name, save in SAVED_AS.items()
        if name not in ("one-line", "tabs")
    },
    "JSON, tabs": lambda value: json.dumps(value, indent="\t", separators=(",", ":\t")).encode(),
}


def run(*args, stdin=b""):
    return subprocess.run([BINARY, *args], input=stdin, env={}, capture_output=True, timeout=60)


def answer(*args, stdin=b""):
    result = run(*args, "-o", "json", stdin=stdin)
    assert (result.returncode, result.stderr) == (0, b"")
    return json.loads(result.stdout)


def offered(root, config):
    resources = answer("devices", "--host-root", root, "--config", "-", stdin=config)["resources"]
    return {resource["name"]: [device["name"] for device in resource["devices"]] for resource in resources}


def planned(*flags, stdin=b""):
    return [each["name"] for each in answer("plan", *(flags or ("-f", "-")), stdin=stdin)["nodes"]]


each_form = pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)


@each_form
def test_a_config(tmp_path, save):
    (tmp_path / "tty0").touch()
    groups = [{"count": 2, "paths": [{"path": "/tty*"}]}]
    config = {"domain": "a.io", "devices": [{"name": "x", "groups": groups}, {"name": "y", "groups": groups}]}
    assert offered(tmp_path, save(config)) == {"a.io/x": ["tty0"] * 2, "a.io/y": ["tty0"] * 2}


@each_form
def test_a_manifest(save):
    policy = {"apiVersion": "nodesteward.dev/v1alpha1", "kind": "CordonPolicy", "metadata": {"name": "p"}}
    assert run("check", "-", stdin=save(policy | {"spec": {"cpuThreshold": 40}})).stdout == b"-: ok, 1 manifest\n"
    assert b'not "400"' in run("check", "-", stdin=save(policy | {"spec": {"cpuThreshold": 400}})).stderr


@each_form
def test_a_dump_and_the_cni_config_in_it(save):
    config = json.dumps({"type": "macvlan", "master": "eth1", "ipam": host_local("10.6.0.0/16")}, indent="\t")
    objects = [network("lan", config.replace("\n", "\r\n")), profile("p", networks=["lan"])]
    for name, address in (("a", "10.6.0.1/16"), ("b", "10.7.0.1/16")):
        objects += [node(name), report(name, interfaces=[link("eth1", address)])]
    nodes = answer("explain", "profile", "p", "-f", "-", stdin=save(as_list(objects)))["nodes"]
    assert {each["name"]: each["verdict"] for each in nodes} == {"a": "yes", "b": "no"}


@pytest.mark.parametrize("key", ["master", "MASTER"])
def test_of_a_key_given_twice_in_a_cni_config_the_last_counts(key):
    objects = [network("lan", f'{{"type": "macvlan", "master": "a", "{key}": "b"}}'), profile("p", networks=["lan"])]
    for name in "ab":
        objects += [node(name), report(name, interfaces=[link(name)])]
    nodes = answer("explain", "profile", "p", "-f", "-", stdin=json.dumps(as_list(objects)).encode())["nodes"]
    assert {each["name"]: each["verdict"] for each in nodes} == {"a": "no", "b": "yes"}


@each_form
def test_a_cdi_file(tmp_path, save):
    edits = {"env": ["A=1"]}
    spec = {"cdiVersion": "0.6.0", "kind": "v.io/gpu", "devices": [{"name": n, "containerEdits": edits} for n in "ab"]}
    (tmp_path / "etc/cdi").mkdir(parents=True)
    (tmp_path / "etc/cdi/v.yaml").write_bytes(save(spec))
    config = b"{domain: a.io, devices: [{name: x, groups: [{cdiDevices: [v.io/gpu]}]}]}"
    assert offered(tmp_path, config) == {"a.io/x": ["a", "b"]}


@pytest.mark.parametrize("save", [lambda text: codecs.BOM_UTF8 + text.encode(), utf16], ids=["BOM", "UTF-16"])
def test_certificates_and_a_key(bench, server, save):
    client = bench.authority.client("someone")
    files = {"ca": bench.authority.certificate, "certificate": client.certificate, "key": client.key}
    for name, path in files.items():
        (bench.folder / name).write_bytes(save(path.read_text()))
    user = {"client-certificate": "certificate", "client-key": "key"}
    assert bench.plan(server, {"certificate-authority": "ca"}, user).nodes == ["one"]
    assert {request.client for request in server.requests} == {"someone"}


A, B = node("a"), node("b")
PADDING = {"kind": "ConfigMap", "data": {"a": "x" * 5 * 2**20}}
JOINED = {
    "YAML documents": f"{block(A)}---\n{block(B)}",
    "files with BOMs": f"\ufeff{block(A)}\ufeff---\n{block(B)}",
    "JSON lines": f"{json.dumps(A)}\n{json.dumps(B)}\n",
    "JSON documents": f"{json.dumps(A)}\n---\n{json.dumps(B)}\n",
    "a JSON array": json.dumps([A, B]),
    "JSON and then YAML": f"{json.dumps(A)}\n---\n{block(B)}",
    "large JSON and then YAML": f"{json.dumps(as_list([A, PADDING]))}\n---\n{block(B)}",
    "large JSON with CRLF": json.dumps(as_list([A, PADDING, B]), indent=2).replace("\n", "\r\n"),
    "large YAML": block(as_list([A, PADDING, B])),
    "large YAML with CRLF": block(as_list([A, PADDING, B])).replace("\n", "\r\n"),
    "large YAML and then a file with a BOM": f"{block(as_list([A, PADDING]))}\ufeff---\r\n{block(B)}",
    "large YAML and then a list with its kind last": f"{block(as_list([A, PADDING]))}---\n"
    + block({"items": [{"metadata": B["metadata"]}], "kind": "NodeList"}),
    "a list and an object": f"{block(as_list([A]))}---\n{block(B)}",
    "the API server's list": json.dumps({"kind": "NodeList", "items": [{"metadata": n["metadata"]} for n in (A, B)]}),
    "the same with its kind last": json.dumps(
        {"items": [{"metadata": n["metadata"]} for n in (A, B)], "kind": "NodeList"}
    ),
    "one object twice": f"{block(A)}---\n{block(B)}---\n{block(A)}",
}


@pytest.mark.parametrize("name", JOINED)
def test_the_objects_of_a_dump_may_be_joined_in_any_way(name):
    assert planned(stdin=JOINED[name].encode()) == ["a", "b"]


def test_a_dump_may_be_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=(json.dumps(A),), daemon=True).start()
    assert planned("-f", tmp_path / "pipe", "-f", "-", stdin=utf16(block(B))) == ["a", "b"]


def test_each_document_of_a_config_has_its_own_domain(tmp_path):
    config = "".join(f"---\ndomain: {name}.io\ndevices: [{{name: x, count: 1}}]\n" for name in "ab")
    assert offered(tmp_path, config.encode()) == {"a.io/x": ["x-0"], "b.io/x": ["x-0"]}


def test_a_json_config_may_escape_an_emoji_as_a_surrogate_pair(tmp_path):
    config = json.dumps({"domain": "a.io", "devices": [{"name": "x", "count": 1, "env": {"A": "\U0001f600"}}]})
    (resource,) = answer("devices", "--host-root", tmp_path, "--config", "-", stdin=config.encode())["resources"]
    assert resource["devices"][0]["env"] == {"A": "\U0001f600"}


CHECK, PLAN = ("check", "-"), ("plan", "-f", "-")
REFUSED = {
    "a key twice in a config": (CHECK, "devices: []\ndevices: []", '-:2: .*the key "devices" is given twice'),
    "a key twice in a JSON config": (CHECK, '{"devices": [],\n"devices": []}', '-:2: .*"devices" is given twice'),
    "a key twice in a JSON dump": (PLAN, json.dumps(A)[:-1] + ',\n"spec": {}}', '-:2: .*"spec" is given twice'),
    "objects joined without ---": (PLAN, block(A) + block(B), r'-:\d+: .*"apiVersion" is given twice'),
    "a kind in lower case": (PLAN, block(A | {"kind": "node"}), "-:1: .*did you mean Node"),
    "a tab in a config": (CHECK, "devices:\n\t- name: x", "-:2: indented with a tab"),
    "a tab in a dump": (PLAN, "kind: Node\nmetadata:\n\tname: a", "-:3: indented with a tab"),
    "a no-break space": (CHECK, "domain:\u00a0a.io\ndevices: []", "-:1: .*no-break space"),
    "a // comment": (CHECK, '// mine\n{\n"devices": []\n}', "-:1: .*//"),
    "a fence from a web page": (CHECK, "```yaml\ndevices: []\n```", "-:1: .*```"),
    "an alias without its anchor": (CHECK, "domain: a.io\ndevices: *mine", "-:2: .*anchor"),
    "a dump that was cut short": (PLAN, json.dumps(as_list([A, B]), indent=1)[:-90], r"-:\d+: not valid JSON"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_could_be_misread_is_refused_with_its_line_and_cause(name):
    args, text, message = REFUSED[name]
    result = run(*args, stdin=text.encode())
    assert result.returncode == 1
    assert re.search(message, result.stderr.decode()), result.stderr
