"""Goes past each limit of docs/reference/limits.md, with the figure given there, under caps on memory and CPU time."""

import contextlib
import json
import math
import re
import select
import socket
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from agent_scene import Scene

from support.claim_tools import host_local, macvlan, network
from support.control_plane import Controller
from support.harness import BINARY, ROOT, wait_for
from support.webhook_scene import exchange

KI, MI, GI = 2**10, 2**20, 2**30
PAGE = dict(re.findall(r"^\| (.*?) \| (\d[\d,]* \w+) \|", (ROOT / "docs/reference/limits.md").read_text(), re.M))


class Limit(int):
    """The figure in a row of the page."""

    tried = set()  # noqa: RUF012

    def __new__(cls, row):
        words = PAGE[row].replace(",", "")
        number, unit = words.split()
        limit = super().__new__(cls, int(number) * {"KiB": KI, "MiB": MI, "GiB": GI}.get(unit, 1))
        limit.message = f"limit of {words}"
        cls.tried.add(row)
        return limit


FILE = Limit("A config, manifest, kubeconfig, token, certificate or CDI file")
VALUES = Limit("Its values, with aliases expanded")
DEPTH = Limit("Nesting in any file, with aliases expanded")
BRACKETS = Limit("Brackets and commas in one value that is read as YAML")
OBJECTS = Limit("Objects of all kinds")
OBJECT_VALUES = Limit("The values of one object, or of a trace in JSON without its samples")
OBJECT_BYTES = Limit("The text of one object, in a dump that is read in pieces")
DUMP = Limit("A dump that is read whole")
TRACE, ROWS, CELLS, LINE = map(Limit, ("A trace", "Its rows", "Its cells", "One of its lines"))
RESOURCES, COUNT, ALL_COUNTS = map(Limit, ("Resources", "The counts of one resource", "The counts of all resources"))
ENTRIES = Limit("A list of groups, paths, mounts, variables or health checks")
PATH = Limit("A path or pattern")
NAMES = Limit("The names that one pattern passes through")
CDI_DEVICES = Limit("The devices of a CDI file")
CNI_TEXT, SUBNETS = Limit("A text that we read in it"), Limit("Its subnets")
HEAD, BODY = Limit("An HTTP request's head"), Limit("A webhook request's body")
ALL_BODIES = Limit("The unfinished bodies of all webhook requests")
PROBE_CONNECTIONS = Limit("Connections for probes and metrics")
WEBHOOK_CONNECTIONS = Limit("Connections to the webhook")
LIFE = Limit("An HTTP connection's life")
GRPC_BYTES = Limit("The unfinished gRPC requests of one connection")
GRPC_CONNECTIONS = Limit("Connections to one gRPC socket")

UNIT_BYTES = Limit("A count of units times the size of their mounts and variables")

CHECK, PLAN, REPLAY = ("check", "-"), ("plan", "-f", "-"), ("replay", "-", "--cores", "4")


def test_every_row_of_the_page_is_tried():
    assert Limit.tried == PAGE.keys()


def capped(args, head="", repeated="", most=math.inf, memory=GI, cpu_seconds=20):
    """Its standard input is `head`, and then `repeated`, up to about `most` bytes."""
    command = ["prlimit", f"--as={memory}", f"--cpu={cpu_seconds}", "--core=0", BINARY, *args]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=errors, env={}, bufsize=0) as child:
            piece = (repeated * (1 + 64 * KI // len(repeated))).encode() if repeated else b""
            with contextlib.suppress(BrokenPipeError):
                child.stdin.write(head.encode())
                while piece and most > 0:
                    most -= child.stdin.write(piece)
        output.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(command, child.returncode, output.read(), errors.read())


def assert_refused(result, place, message):
    assert result.returncode == 1, result.stderr
    assert re.search(f"{place}.*{message}", result.stderr), result.stderr


def config(*resources):
    return json.dumps({"domain": "a.io", "devices": [{"name": f"r{i}", **each} for i, each in enumerate(resources)]})


def counts(total, each):
    return [{"count": min(each, total - start)} for start in range(0, total, each)]


def group(path="/dev/a", paths=1):
    return {"paths": [{"path": path}] * paths}


def nested(depth, inner=""):
    return "[" * depth + inner + "]" * depth


def subnets(count):
    return json.dumps(macvlan("lan", "eth1", host_local(*(f"10.{i}.0.0/16" for i in range(count)))))


NODE = '{"kind": "Node", "metadata": {"name": "a"}'
# The command, the limit, a file with just so many, and the place that the refusal names.
BOUNDARIES = {
    "bytes": (CHECK, FILE, lambda n: "devices: []\n#".ljust(n, "x"), "/dev/stdin"),
    "values": (CHECK, VALUES, lambda n: "devices: []\nx-a:\n" + "- 1\n" * (n - 5), r"-:\d+"),
    "depth": (CHECK, DEPTH, lambda n: "devices: []\nx-a: " + nested(n - 1), "-:2"),
    "depth by alias": (CHECK, DEPTH, lambda n: f"devices: []\nx-a: &a {nested(9)}\nx-b: {nested(n - 10, '*a')}", "-:3"),
    "depth in a dump": (PLAN, DEPTH, lambda n: f'{NODE},\n"a": {nested(n - 1)}}}', "-:2"),
    "depth in a CNI config": (
        CHECK,
        DEPTH,
        lambda n: json.dumps(network("a", f'{{"type": "ptp", "a": {nested(n - 1)}}}')),
        "spec.config",
    ),
    "resources": (CHECK, RESOURCES, lambda n: config(*counts(n, 1)), r"devices\[256\]"),
    "count": (CHECK, COUNT, lambda n: config({"groups": [group() | each for each in counts(n, 9000)]}), r"groups\[5\]"),
    "all counts": (CHECK, ALL_COUNTS, lambda n: config(*counts(n, COUNT)), r"devices\[4\]"),
    "groups": (CHECK, ENTRIES, lambda n: config({"groups": [group()] * n}), "groups"),
    "paths": (CHECK, ENTRIES, lambda n: config({"groups": [group(paths=n)]}), "paths"),
    "mounts": (CHECK, ENTRIES, lambda n: config({"count": 1, "mounts": [{"hostPath": "/a"}] * n}), "mounts"),
    "variables": (CHECK, ENTRIES, lambda n: config({"count": 1, "env": {f"A{i}": "1" for i in range(n)}}), "env"),
    "health checks": (CHECK, ENTRIES, lambda n: config({"count": 1, "health": [{"link": "a"}] * n}), "health"),
    "pattern": (CHECK, PATH, lambda n: config({"groups": [group("/*".ljust(n, "a"))]}), r"paths\[0\].path"),
    "mount's path": (
        CHECK,
        PATH,
        lambda n: config({"count": 1, "mounts": [{"hostPath": "/".ljust(n, "a")}]}),
        "hostPath",
    ),
    "CNI text": (CHECK, CNI_TEXT, lambda n: json.dumps(macvlan("lan", "a" * n, {})), "master"),
    "subnets": (CHECK, SUBNETS, subnets, r"ranges\[64\]"),
    "line": (REPLAY, LINE, lambda n: "cpu,note\n5,a\n" + "6,".ljust(n, "a") + "\n", "-:3"),
}


@pytest.mark.parametrize(("args", "limit", "make", "place"), BOUNDARIES.values(), ids=BOUNDARIES)
def test_a_file_at_the_limit_is_read_and_one_past_it_is_refused(args, limit, make, place):
    accepted = capped(args, make(limit))
    assert accepted.returncode == 0, accepted.stderr
    assert_refused(capped(args, make(limit + 1)), place, limit.message)


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} {nested(60, f'*a{i - 1}')}\n" for i in range(1, 700))
# The command, the start of its input, what then repeats, and the refusal's place and words.
EXCESSES = {
    "aliases in a config": (CHECK, LAUGHS, "", r"-:\d+", VALUES.message),
    "aliases in a dump": (PLAN, LAUGHS, "", r"-:\d+", f"limit of {VALUES + len(LAUGHS)} values"),
    "aliases that nest": (PLAN, CHAIN, "", "-:3", DEPTH.message),
    "large units": (CHECK, config({"count": COUNT, "env": {"A": "a" * 2 * KI}}), "", "count", UNIT_BYTES.message),
    "an endless config": (CHECK, "", "# more\n", "/dev/stdin", FILE.message),
    "an endless kubeconfig": (("plan", "--kubeconfig", "/dev/zero"), "", "", "/dev/zero", FILE.message),
    "a dump that is no text": (("plan", "-f", "/dev/zero"), "", "", "/dev/zero", "not a text file"),
    "an endless list": (PLAN, '{"a": [', "1,", "-:1", OBJECT_VALUES.message),
    "an endless text": (PLAN, '{"a": "', "a", "-:1", OBJECT_BYTES.message),
    "endless space": (PLAN, NODE + "}", " ", "-:1", OBJECT_BYTES.message),
    "endless items": (PLAN, '{"items": [', '{"kind":"X"},\n', r"-:\d+", OBJECTS.message),
    "endless documents": (PLAN, "", '{"kind":"X"}\n', r"-:\d+", OBJECTS.message),
    "endless YAML comments": (PLAN, "", "# more\n", "-:1", OBJECT_BYTES.message),
    "an endless YAML list": (PLAN, "a:\n", "- 1\n", r"-:\d+", OBJECT_VALUES.message),
    "endless YAML brackets": (PLAN, "a: ", "[", "-:1", DEPTH.message),
    "endless YAML items": (PLAN, "items:\n", "- kind: X\n", r"-:\d+", OBJECTS.message),
    "an endless trace": (("replay", "/dev/zero", "--cores", "4"), "", "", "/dev/zero", TRACE.message),
    "rows": (REPLAY, "cpu\n", "5\n", r"-:\d+", ROWS.message),
    "cells": (REPLAY, "", "5" + "," * 499 + "\n", r"-:\d+", CELLS.message),
    "a trace in JSON": (REPLAY, '{"a": [', "1,", "-:1", OBJECT_VALUES.message),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_input_far_past_a_limit_is_refused_within_the_caps(name):
    args, head, repeated, place, message = EXCESSES[name]
    most = TRACE - MI if args == REPLAY else math.inf
    assert_refused(capped(args, head, repeated, most), place, message)


@pytest.mark.parametrize("args", [CHECK, PLAN], ids=["config", "dump"])
@pytest.mark.parametrize("piece", ["[", "{", "[1,"])
def test_brackets_that_never_close_take_little_memory(args, piece):
    assert_refused(capped(args, piece * ((FILE - 1) // len(piece)), memory=384 * MI), "-:1", BRACKETS.message)


@pytest.mark.soak("slow")
@pytest.mark.parametrize("head", ["\r\n", NODE + "}" + " " * (5 * MI) + "\n---\n"], ids=["CRLF", "JSON and then YAML"])
def test_endless_yaml_that_is_read_whole_is_refused(head):
    assert_refused(capped(PLAN, head, "# more\n", memory=8 * GI, cpu_seconds=120), "(-|/dev/stdin)", DUMP.message)


def test_a_dump_that_does_not_fit_in_memory_is_named():
    assert_refused(capped(PLAN, "", "# more\r\n", memory=256 * MI), "(-|/dev/stdin)", f"(memory|{DUMP.message})")


def large_cluster(form):
    nodes = [f'"metadata": {{"name": "n{i}"}}' for i in range(5000)]
    spec = '"containers": [{"name": "a", "image": "b", "resources": {"requests": {"cpu": "1m"}}}]'
    pods = [
        f'"metadata": {{"name": "p{i}", "namespace": "a"}}, "spec": {{"nodeName": "n{i % 5000}", {spec}}}'
        for i in range(150_000)
    ]
    kinds = {"Node": nodes, "Pod": pods}
    if form == "the API server's lists":
        return "".join(
            f'{{"kind": "{kind}List", "items": [{{' + "},\n{".join(bodies) + "}]}\n" for kind, bodies in kinds.items()
        )
    objects = [f'{{"kind": "{kind}", {body}}}' for kind, bodies in kinds.items() for body in bodies]
    start, separator, end = {
        "a list": ('{"kind": "List", "items": [', ",\n", "]}"),
        "an array": ("[", ",\n", "]"),
        "lines": ("", "\n", "\n"),
        "YAML": ("kind: List\nitems:\n- ", "\n- ", "\n"),
        "YAML documents": ("---\n", "\n---\n", "\n"),
    }[form]
    return start + separator.join(objects) + end


SLOW_FORMS = [pytest.param(form, marks=pytest.mark.soak("slow")) for form in ("an array", "lines", "YAML documents")]


@pytest.mark.parametrize("form", ["a list", "the API server's lists", "YAML", *SLOW_FORMS])
def test_the_largest_cluster_is_within_the_limits(form):
    result = capped(("status", "-f", "-", "-o", "json"), large_cluster(form), cpu_seconds=120)
    assert result.returncode == 0, result.stderr
    assert [node["requested"]["millicores"] for node in json.loads(result.stdout)["nodes"]] == [30] * 5000


@pytest.mark.parametrize(
    ("head", "item"),
    [
        ("", '{"kind": "X", "a": [%s]}\n'),
        ("", "---\nkind: X\na: [%s]\n"),
        ("kind: List\nitems:\n", "- kind: X\n  a: [%s]\n"),
    ],
    ids=["JSON lines", "YAML documents", "a YAML list"],
)
def test_objects_that_have_been_read_take_no_memory(head, item):
    result = capped(PLAN, head, item % ("1, " * 1000 + "1"), most=12 * MI, memory=192 * MI)
    assert_refused(result, "", "the input has no Node")


@pytest.mark.parametrize("key", ["tokenFile", "client-key"])
def test_an_endless_credential_is_refused(bench, server, key):
    user = {key: "/dev/zero", "client-certificate": bench.authority.certificate if key == "client-key" else None}
    assert_refused(capped(("plan", "--kubeconfig", bench.write(server, user=user))), "/dev/zero", FILE.message)


def notes_on(root, selector):
    """The warnings and notes on a resource that must come out empty."""
    result = capped(("devices", "--host-root", root, "--config", "-", "-o", "json"), config({"groups": [selector]}))
    assert result.returncode == 0, result.stderr
    (resource,) = json.loads(result.stdout)["resources"]
    assert resource["devices"] == []
    return result.stderr + "\n".join(resource["notes"])


def test_a_pattern_stops_among_links_that_lead_back(tmp_path):
    for name in "0123456789":
        (tmp_path / name).symlink_to(".")
    notes = notes_on(tmp_path, group("/*" * 12))
    assert NAMES.message in notes and "/*" * 12 in notes


@pytest.mark.parametrize(
    ("devices", "shared", "padding", "limit"),
    [(CDI_DEVICES + 1, 0, 0, CDI_DEVICES), (1, ENTRIES + 1, 0, ENTRIES), (1, 0, FILE, FILE)],
)
def test_a_cdi_file_past_a_limit_is_passed_over(tmp_path, devices, shared, padding, limit):
    spec = {"cdiVersion": "0.6.0", "kind": "a.io/gpu", "containerEdits": {"deviceNodes": [{"path": "/dev/a"}] * shared}}
    spec["devices"] = [{"name": f"g{i}", "containerEdits": {"env": ["A=1"]}} for i in range(devices)]
    (tmp_path / "etc/cdi").mkdir(parents=True)
    (tmp_path / "etc/cdi/large.json").write_text(json.dumps(spec) + " " * padding)
    assert re.search(f"large.json.*{limit.message}", notes_on(tmp_path, {"cdiDevices": ["a.io/gpu"]}))


def cap(daemon):
    subprocess.run(["prlimit", f"--pid={daemon.pid}", f"--as={GI}", "--cpu=20", "--core=0"], check=True)


class Ports:
    """A controller with its webhook, under the caps. The API server's stand-in has only the webhook's configuration."""

    def __init__(self, bench, server):
        self.bench = bench
        hook = {"name": "a.b.c", "clientConfig": {"url": "https://127.0.0.1/mutate"}}
        version = {"resourceVersion": "1"}
        listed = {"metadata": version, "items": [{"metadata": {"name": "hook", **version}, "webhooks": [hook]}]}
        server.when(lambda asked: asked.lists("mutatingwebhookconfigurations"), lambda call: call.reply(200, listed))
        flags = ("--webhook", "hook", "--webhook-listen", "127.0.0.1:0")
        self.daemon = Controller(bench.write(server), bench.folder / "log", flags)
        bench.callback(self.daemon.kill)
        cap(self.daemon.process)
        self.daemon.wait_for_log("not in the caBundle yet")
        self.webhook_port = int(self.daemon.wait_for_log(r"webhook on 127.0.0.1:(\d+)")[1])
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.tls.check_hostname, self.tls.verify_mode = False, ssl.CERT_NONE

    def connect(self, port):
        return self.bench.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))

    def webhook(self):
        return self.bench.enter_context(self.tls.wrap_socket(self.connect(self.webhook_port)))

    def peak_bytes(self):
        status = Path(f"/proc/{self.daemon.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KI


@pytest.fixture
def ports(bench, server):
    return Ports(bench, server)


def post(body, length=None):
    return f"POST /mutate HTTP/1.1\r\nContent-Length: {length or len(body)}\r\n\r\n{body}".encode()


def review(**pod):
    request = {"uid": "u", "operation": "CREATE", "namespace": "a", "kind": {"kind": "Pod"}, "object": pod}
    return json.dumps({"request": request}, separators=(",", ":"))


def is_closed(connection):
    """Takes what has arrived, and does not wait."""
    connection.setblocking(False)
    try:
        while connection.recv(MI):
            pass
    except (BlockingIOError, ssl.SSLWantReadError):
        return False
    except (ConnectionError, ssl.SSLError):
        pass
    finally:
        connection.settimeout(60)
    return True


def test_heads_and_bodies_are_served_up_to_their_limits(ports):
    def with_head_of(size):
        return "GET /healthz HTTP/1.1\r\nA: ".ljust(size - 4, "a").encode() + b"\r\n\r\n"

    assert exchange(ports.connect(ports.daemon.port), with_head_of(HEAD))[0] == 200
    assert exchange(ports.connect(ports.daemon.port), with_head_of(2 * HEAD))[0] == 431
    assert exchange(ports.webhook(), with_head_of(2 * HEAD))[0] == 431
    assert exchange(ports.webhook(), post(review().ljust(BODY)))[0] == 200
    assert exchange(ports.webhook(), post("", BODY + 1))[0] == 413
    chunks = (b"%x\r\n%s\r\n" % (MI, b" " * MI)) * (BODY // MI + 1)
    assert exchange(ports.webhook(), b"POST /mutate HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks)[0] == 413


def test_a_pod_of_many_small_objects_is_served_within_the_cap(ports):
    """A parser that looks back over the list at each of them needs minutes."""
    containers = [{"name": "a", "env": [{}] * 300_000}]
    assert exchange(ports.webhook(), post(review(spec={"containers": containers})))[0] == 200


def test_unfinished_bodies_share_one_limit(ports):
    idle = ports.peak_bytes()
    senders = [ports.webhook() for _ in range(3 * ALL_BODIES // BODY)]
    for sender in senders:
        with contextlib.suppress(OSError):
            sender.sendall(post(" " * (BODY - 1), BODY))
    assert exchange(ports.webhook(), post(review()))[0] == 200
    assert ports.peak_bytes() - idle < 2 * ALL_BODIES
    closed = [is_closed(sender) for sender in senders]
    assert closed[0] and 0 < closed.count(False) <= ALL_BODIES // BODY


@pytest.mark.parametrize("limit", [PROBE_CONNECTIONS, WEBHOOK_CONNECTIONS], ids=["probes", "webhook"])
def test_the_oldest_connection_gives_way(ports, limit):
    port = ports.webhook_port if limit is WEBHOOK_CONNECTIONS else ports.daemon.port
    connections = [ports.connect(port) for _ in range(limit + 1)]
    wait_for("one to be closed", lambda: is_closed(connections[0]), LIFE / 2)
    assert not any(map(is_closed, connections[1:]))


@pytest.mark.soak("slow")
def test_a_slow_sender_is_cut_off(ports):
    started = time.monotonic()
    sender = ports.connect(ports.daemon.port)
    sender.sendall(b"GET /")
    while not select.select([sender], [], [], 0.5)[0]:
        assert time.monotonic() - started < 2 * LIFE
        sender.sendall(b"a")
    assert is_closed(sender) and time.monotonic() - started >= LIFE


DATA, HEADERS, SETTINGS, END_HEADERS = 0, 1, 4, 4
# :method POST, :scheme http and :path /, by their numbers in HPACK's table.
REQUEST = b"\x83\x86\x84"


@pytest.fixture
def scene():
    with tempfile.TemporaryDirectory() as root, contextlib.ExitStack() as cleanup:
        made = Scene(Path(root), cleanup)
        cap(made.start_agent())
        yield made


def frame(kind, stream, payload=b"", flags=0):
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload


def connect_http2(scene):
    (path,) = wait_for("the plugin's socket", lambda: list(scene.plugins.glob("nodesteward-*.sock")))
    connection = scene.cleanup.enter_context(socket.socket(socket.AF_UNIX))
    connection.settimeout(60)
    connection.connect(str(path))
    with contextlib.suppress(ConnectionError):
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0))
    return connection


def test_the_unfinished_requests_of_a_grpc_connection_share_one_limit(scene):
    connection = connect_http2(scene)
    piece, sent = bytes(16 * KI), 0
    with contextlib.suppress(ConnectionError):
        for stream in range(1, 17, 2):
            connection.sendall(frame(HEADERS, stream, REQUEST, END_HEADERS))
            for _ in range(GRPC_BYTES // 4 // len(piece)):
                connection.sendall(frame(DATA, stream, piece))
                sent += len(piece)
                # Unless its window updates are taken, it stops reading.
                is_closed(connection)
    assert GRPC_BYTES <= sent < GRPC_BYTES + MI
    assert connect_http2(scene).recv(1)


def test_a_grpc_connection_too_many_is_closed_and_the_first_stay(scene):
    connections = [connect_http2(scene) for _ in range(GRPC_CONNECTIONS + 1)]
    wait_for("the last to be closed", lambda: is_closed(connections[-1]), 10)
    assert not any(map(is_closed, connections[:-1]))
