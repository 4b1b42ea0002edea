"""scripts/tools, against a loopback server laid out like the makers' sites."""

import hashlib
import io
import os
import platform
import signal
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

TOOLS_SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "tools"
MACHINE = platform.machine()
ARCH = {"x86_64": "amd64", "aarch64": "arm64"}[MACHINE]
KUBERNETES = f"/dl.k8s.io/release/v1.34.3/bin/linux/{ARCH}"
KUBERNETES_PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "kubelet"]
CONTAINERD_PROGRAMS = ["containerd", "containerd-shim-runc-v2", "ctr"]
# The last of its tool's files, so that the others have been fetched by the time it goes wrong.
KUBELET = f"{KUBERNETES}/kubelet"


def program(version: str) -> bytes:
    return f"#!/bin/sh\necho v{version}\n".encode()


def archive(folder: str, names: list[str], version: str) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name in names:
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(program(version))
            tar.addfile(entry, io.BytesIO(program(version)))
    return packed.getvalue()


def releases() -> dict[str, bytes]:
    """Each maker's files, with checksums in that maker's format."""
    files = {}

    def publish(path: str, content: bytes, checksum_path: str, template: str) -> None:
        files[path] = content
        checksum = hashlib.sha256(content).hexdigest()
        files[checksum_path] = template.format(sum=checksum, name=Path(path).name, other="0" * 64).encode()

    for name in KUBERNETES_PROGRAMS:
        publish(f"{KUBERNETES}/{name}", program("1.34.3"), f"{KUBERNETES}/{name}.sha256", "{sum}")

    folder, name = "/github.com/etcd-io/etcd/releases/download/v3.5.21", f"etcd-v3.5.21-linux-{ARCH}"
    content = archive(name, ["etcd", "etcdctl"], "3.5.21")
    publish(f"{folder}/{name}.tar.gz", content, f"{folder}/SHA256SUMS", "{other}  etcd.zip\n{sum}  {name}\n")

    path = f"/github.com/containerd/containerd/releases/download/v1.7.28/containerd-1.7.28-linux-{ARCH}.tar.gz"
    publish(path, archive("bin", CONTAINERD_PROGRAMS, "1.7.28"), f"{path}.sha256sum", "{sum}  {name}\n")

    folder = "/github.com/opencontainers/runc/releases/download/v1.4.1"
    signed = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{other}  runc.tar.xz\n{sum}  {name}\n"
    publish(f"{folder}/runc.{ARCH}", program("1.4.1"), f"{folder}/runc.sha256sum", signed)

    path = f"/get.helm.sh/helm-v4.2.0-linux-{ARCH}.tar.gz"
    publish(path, archive(f"linux-{ARCH}", ["helm"], "4.2.0"), f"{path}.sha256sum", "{sum}  {name}\n")

    name = f"ruff-{MACHINE}-unknown-linux-musl"
    path = f"/github.com/astral-sh/ruff/releases/download/0.16.9/{name}.tar.gz"
    publish(path, archive(name, ["ruff"], "0.16.9"), f"{path}.sha256", "{sum} *{name}\n\n")
    return files


class Mirror(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.files = releases()
        self.requests: list[str] = []
        self.cut_short: str | None = None
        self.half_sent = threading.Event()
        self.may_hang_up = threading.Event()
        self.may_hang_up.set()


class MirrorHandler(BaseHTTPRequestHandler):
    server: Mirror

    def do_GET(self) -> None:
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.path == self.server.cut_short:
            self.wfile.write(content[: len(content) // 2])
            self.server.half_sent.set()
            self.server.may_hang_up.wait()
        else:
            self.wfile.write(content)


class Tools:
    def __init__(self, scratch: Path, mirror: Mirror):
        self.folder = scratch / "tools"
        self.on_path = scratch / "on-path"
        self.on_path.mkdir()
        self.environment = {
            "PATH": f"{self.on_path}:/usr/bin:/bin",
            "NODESTEWARD_TOOLS": str(self.folder),
            "NODESTEWARD_TOOL_SOURCES": "release",
            "NODESTEWARD_MIRROR": f"http://127.0.0.1:{mirror.server_port}",
        }

    def run(self, *args: str) -> subprocess.CompletedProcess[str]:
        command = [str(TOOLS_SCRIPT), *args]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False, timeout=60)

    def install(self, *names: str) -> None:
        result = self.run("install", *names)
        assert result.returncode == 0, result.stderr

    def put_on_path(self, name: str, content: bytes) -> None:
        (self.on_path / name).write_bytes(content)
        (self.on_path / name).chmod(0o755)

    def version(self, name: str) -> str:
        return subprocess.check_output([self.folder / "bin" / name], text=True).strip()

    def files(self) -> list[Path]:
        return [path for path in self.folder.rglob("*") if not path.is_dir()]


@pytest.fixture
def mirror():
    with Mirror() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_hang_up.set()
        server.shutdown()


@pytest.fixture
def tools(tmp_path, mirror):
    return Tools(tmp_path, mirror)


@pytest.mark.parametrize(
    ("name", "programs", "version"),
    [
        ("kubernetes", KUBERNETES_PROGRAMS, "v1.34.3"),
        ("etcd", ["etcd"], "v3.5.21"),
        ("containerd", CONTAINERD_PROGRAMS, "v1.7.28"),
        ("runc", ["runc"], "v1.4.1"),
        ("helm", ["helm"], "v4.2.0"),
        ("ruff", ["ruff"], "v0.16.9"),
    ],
)
def test_installs_a_release_whose_checksum_matches(tools, name, programs, version):
    tools.install(name)
    folder = Path(tools.run("path").stdout.strip())
    assert {path.name: tools.version(path.name) for path in folder.iterdir()} == dict.fromkeys(programs, version)


def test_fetches_again_only_what_has_gone(tools, mirror):
    tools.install("helm", "runc")
    mirror.requests.clear()
    (tools.folder / "bin" / "helm").unlink()
    tools.install("helm", "runc")
    assert tools.version("helm") == "v4.2.0"
    assert all("helm" in request for request in mirror.requests)


@pytest.mark.parametrize(
    ("path", "content", "complaint"),
    [
        (KUBELET, program("1.34.4"), "kubelet has checksum"),
        (KUBELET, None, "could not download"),
        (f"{KUBELET}.sha256", None, "could not download"),
        (f"{KUBELET}.sha256", b"<html>Please sign in</html>", "has no checksum for kubelet"),
    ],
    ids=["altered file", "missing file", "missing checksum", "garbled checksum"],
)
def test_a_bad_release_installs_nothing(tools, mirror, path, content, complaint):
    mirror.files[path] = content
    result = tools.run("install", "kubernetes")
    assert result.returncode == 1
    assert complaint in result.stderr
    assert path[1:] in result.stderr
    assert tools.files() == []


def test_a_broken_connection_installs_nothing_and_a_second_try_works(tools, mirror):
    mirror.cut_short = KUBELET
    result = tools.run("install", "kubernetes")
    assert result.returncode == 1
    assert "could not download" in result.stderr
    assert tools.files() == []

    mirror.cut_short = None
    tools.install("kubernetes")
    assert tools.version("kubelet") == "v1.34.3"


def test_ctrl_c_during_a_download_installs_nothing(tools, mirror):
    mirror.cut_short = KUBELET
    mirror.may_hang_up.clear()
    command = ["env", "--default-signal", TOOLS_SCRIPT, "install", "kubernetes"]
    with subprocess.Popen(command, env=tools.environment, start_new_session=True) as install:
        assert mirror.half_sent.wait(60)
        os.killpg(install.pid, signal.SIGINT)
    assert install.returncode == -signal.SIGINT
    assert tools.files() == []


@pytest.mark.parametrize(
    ("on_path", "installed"),
    [("1.1.11", "v1.4.1"), ("1.1.12", "v1.1.12"), ("1.10.0", "v1.10.0"), ("2.0.0", "v1.4.1")],
)
def test_takes_a_program_from_path_only_when_its_version_will_do(tools, on_path, installed):
    tools.environment["NODESTEWARD_TOOL_SOURCES"] = "path release"
    tools.put_on_path("runc", program(on_path))
    tools.install("runc")
    assert tools.version("runc") == installed


def test_falls_back_to_the_release_when_micromamba_fails(tools):
    tools.environment["NODESTEWARD_TOOL_SOURCES"] = "conda release"
    tools.put_on_path("micromamba", b"#!/bin/sh\nexit 1\n")
    result = tools.run("install", "helm")
    assert "micromamba could not install kubernetes-helm" in result.stderr
    assert tools.version("helm") == "v4.2.0"


def test_an_unknown_name_is_bad_usage_and_fetches_nothing(tools, mirror):
    result = tools.run("install", "helm", "docker")
    assert result.returncode == 2
    assert "no tool 'docker'" in result.stderr
    assert mirror.requests == []
