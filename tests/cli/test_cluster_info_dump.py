"""`-f` on what `kubectl cluster-info dump` prints, or writes to a folder."""

import json

import pytest
import yaml
from command_line import run
from saved_cluster import node, pod

NAMESPACES = ["default", "kube-node-lease", "kube-public", "kube-system"]
PODS = [pod("default/web", "a", {"cpu": "300m"}), pod("kube-system/dns", "b", {"cpu": "100m"})]
REQUESTED = {"a": 300, "b": 100}
LOGS = {
    "plain": b"started\n",
    "empty": b"",
    "no last newline": b"no newline",
    "an object": json.dumps(node("from-a-log"), indent=4).encode() + b"\n",
    "a YAML document": b"---\n" + yaml.safe_dump(node("from-a-log")).encode() + b"---\n",
    "open braces": b'{"level": "info", "items": [\n',
    "bytes that are no text": b"\x00\xff\xfe\x1b[31m\r10%\r20%\n",
    "another's markers": b"==== END logs for container x of pod y/z ====\n"
    + b"==== START logs for container x of pod y/z ====\n",
}


def typed_list(kind, objects, form):
    """As the API server has it: only the list has a kind."""
    items = [{key: value for key, value in one.items() if key not in ("kind", "apiVersion")} for one in objects]
    whole = {"kind": f"{kind}List", "apiVersion": "v1", "metadata": {}, "items": items}
    return (json.dumps(whole, indent=4) + "\n" if form == "json" else yaml.safe_dump(whole)).encode()


def parts(form, log, namespaces=NAMESPACES):
    """Each has the path that --output-directory gives it."""
    yield f"nodes.{form}", typed_list("Node", [node("a"), node("b")], form)
    for namespace in namespaces:
        pods = [one for one in PODS if one["metadata"]["namespace"] == namespace]
        yield f"{namespace}/replication-controllers.{form}", typed_list("ReplicationController", [], form)
        yield f"{namespace}/pods.{form}", typed_list("Pod", pods, form)
        for key in [f"{namespace}/{one['metadata']['name']}" for one in pods]:
            marker = f"logs for container main of pod {key} ====\n".encode()
            yield f"{key}/logs.txt", b"==== START " + marker + log + b"==== END " + marker


def dump(form="json", log=LOGS["plain"], **options):
    between = b"---\n" if form == "yaml" else b""
    listed = enumerate(parts(form, log, **options))
    return b"".join((between if at > 0 and name.endswith(form) else b"") + text for at, (name, text) in listed)


@pytest.fixture
def status(tmp_path):
    def of(content):
        (tmp_path / "dump").write_bytes(content)
        return run("status", "-f", tmp_path / "dump", "-o", "json")

    return of


def requested(result):
    assert (result.returncode, result.stderr) == (0, "")
    return {entry["name"]: entry["requested"]["millicores"] for entry in json.loads(result.stdout)["nodes"]}


@pytest.mark.parametrize("form", ["json", "yaml"])
@pytest.mark.parametrize("log", LOGS)
def test_logs_are_passed_over_whatever_they_hold(status, form, log):
    assert requested(status(dump(form, LOGS[log]))) == REQUESTED


@pytest.mark.parametrize("form", ["json", "yaml"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_powershell_saves_it(status, form, encoding):
    text = dump(form, LOGS["an object"]).decode() + "Cluster info dumped to standard output\n"
    assert requested(status(text.replace("\n", "\r\n").encode(encoding))) == REQUESTED


def test_in_a_dump_that_is_read_in_pieces_a_log_may_be_larger_than_any_object(status):
    text = dump().replace(b"{", b"{" + b" " * 5 * 2**20, 1)
    log = (LOGS["bytes that are no text"] + b"x" * 2**16) * 1100
    assert requested(status(text.replace(LOGS["plain"], log, 1))) == REQUESTED


def test_a_list_in_yaml_is_read_item_by_item_although_its_kind_comes_last(status):
    # Were the items kept until the kind is known, the first one's fault would be lost to the fault in the syntax.
    text = dump("yaml").replace(b"cpu: 300m", b"cpu: much").replace(b"kind: PodList", b"- a: b: c\nkind: PodList", 1)
    assert '"much"' in status(text).stderr


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_an_output_directory(tmp_path, form):
    for name, text in parts(form, LOGS["an object"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text)
    assert requested(run("status", "-f", tmp_path, "-o", "json")) == REQUESTED


def test_a_fault_below_a_log_keeps_its_line(status):
    text = dump(log=b"1\n2\n3").replace(b'"100m"', b'"much"')
    line = text[: text.index(b"much")].count(b"\n") + 1
    assert f"dump:{line}: " in status(text).stderr


def test_a_dump_that_ends_inside_a_log_is_refused(status):
    text = dump()
    text = text[: text.index(b"==== END")]
    line = text[: text.index(b"==== START")].count(b"\n") + 1
    result = status(text)
    assert (result.returncode, f"dump:{line}: the log that starts here has no end" in result.stderr) == (1, True)


def test_a_dump_of_some_namespaces_says_that_pods_are_missing(status):
    result = status(dump(namespaces=["kube-system", "default"]))
    assert (result.returncode, "--all-namespaces" in result.stderr) == (0, True)
