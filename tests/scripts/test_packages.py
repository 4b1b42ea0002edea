"""The image, the .deb, the tarball and `make install`, each made from the built binary and then used."""

import gzip
import hashlib
import io
import json
import os
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SCRIPTS = REPOSITORY / "scripts"
BINARY = Path(os.environ.get("NODESTEWARD", REPOSITORY / "build/nodesteward"))
VERSION = (REPOSITORY / "VERSION").read_text().strip()
EPOCH = 1700000000
CONFIG = "etc/nodesteward/config.yaml"
UNIT = "lib/systemd/system/nodesteward-agent.service"
EDITED_CONFIG = "domain: example.com\ndevices: [{name: seat, count: 2}]\n"
LIBRARIES = ["Boost", "CLI11", "fmt", "glibc", "libstdc++", "nghttp2", "nlohmann-json", "OpenSSL", "protobuf"]
LIBRARIES += ["spdlog", "yaml-cpp"]


def attempt(*command, env=None, **options):
    # dpkg insists on finding ldconfig, which is not on an ordinary user's PATH.
    environment = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "SOURCE_DATE_EPOCH": str(EPOCH)}
    environment.update({name: str(value) for name, value in (env or {}).items()})
    return subprocess.run(command, env=environment, text=True, capture_output=True, check=False, **options)


def run(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def files_in(tar_bytes):
    with tarfile.open(fileobj=io.BytesIO(tar_bytes)) as tar:
        assert {(member.uid, member.gid, member.mtime) for member in tar} == {(0, 0, EPOCH)}
        return {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}


def pack(binary, directory, **options):
    run(SCRIPTS / "image", binary, directory / "image.tar", **options)
    run(SCRIPTS / "package", binary, directory, **options)


def only(directory, pattern):
    (path,) = directory.glob(pattern)
    return path


def offered(program, config, scratch):
    """Runs `devices` outside the checkout, and maps each resource to its number of devices."""
    host = scratch / "host"
    host.mkdir(exist_ok=True)
    report = json.loads(run(program, "devices", "--config", config, "--host-root", host, "-o", "json", cwd=scratch))
    return {resource["name"]: len(resource["devices"]) for resource in report["resources"]}


def assert_names_every_library(notices):
    headings = "\n".join(line for line in notices.splitlines() if line.startswith("======== "))
    assert [library for library in LIBRARIES if library not in headings] == []
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices


def dpkg_in(root):
    (root / "var/lib/dpkg").mkdir(parents=True)
    return ["dpkg", f"--root={root}", f"--log={root}/dpkg.log"]


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packed")
    pack(BINARY, directory)
    return directory


@pytest.fixture(scope="module")
def image(packed):
    """The archive's parts, each found by its descriptor and checked against it."""
    files = files_in((packed / "image.tar").read_bytes())

    def blob(descriptor):
        data = files["blobs/" + descriptor["digest"].replace(":", "/")]
        assert (sha256(data), len(data)) == (descriptor["digest"], descriptor["size"])
        return data

    (entry,) = json.loads(files["index.json"])["manifests"]
    manifest = json.loads(blob(entry))
    (layer,) = manifest["layers"]
    config = json.loads(blob(manifest["config"]))
    return {"files": files, "entry": entry, "config": config, "layer": gzip.decompress(blob(layer))}


def test_the_image_is_an_oci_layout_with_our_name(image):
    assert json.loads(image["files"]["oci-layout"]) == {"imageLayoutVersion": "1.0.0"}
    assert image["entry"]["annotations"]["io.containerd.image.name"] == f"localhost/nodesteward:{VERSION}"
    assert image["config"]["rootfs"]["diff_ids"] == [sha256(image["layer"])]
    assert image["config"]["config"]["Labels"]["org.opencontainers.image.version"] == VERSION


def test_dockers_manifest_describes_the_same_image(image):
    files = image["files"]
    (docker,) = json.loads(files["manifest.json"])
    assert docker["RepoTags"] == [f"localhost/nodesteward:{VERSION}"]
    assert json.loads(files[docker["Config"]]) == image["config"]
    assert [gzip.decompress(files[layer]) for layer in docker["Layers"]] == [image["layer"]]


def test_the_image_holds_the_program_and_the_licences_alone(image, tmp_path):
    files = files_in(image["layer"])
    assert files.pop("usr/share/doc/nodesteward/LICENSE") == (REPOSITORY / "LICENSE").read_bytes()
    assert_names_every_library(files.pop("usr/share/doc/nodesteward/THIRD-PARTY-NOTICES").decode(errors="replace"))
    assert list(files) == ["nodesteward"]

    subprocess.run(["tar", "-x", "-C", tmp_path], input=image["layer"], check=True)
    (entrypoint,) = image["config"]["config"]["Entrypoint"]
    assert run(f"{tmp_path}{entrypoint}", "--version") == f"nodesteward {VERSION}\n"


def test_the_dockerfile_agrees_with_the_image(image):
    dockerfile = (REPOSITORY / "Dockerfile").read_text()
    config = image["config"]["config"]
    assert f"ENTRYPOINT {json.dumps(config['Entrypoint'])}\nCMD {json.dumps(config['Cmd'])}\n" in dockerfile
    for name in ["title", "description", "licenses"]:
        label = f"org.opencontainers.image.{name}"
        assert f'{label}="{config["Labels"][label]}"' in dockerfile


def test_packing_again_elsewhere_gives_the_same_bytes(packed, tmp_path):
    copy = tmp_path / "another name"
    shutil.copyfile(BINARY, copy)
    again = tmp_path / "new directory"
    pack(copy, again, umask=0o077, cwd=tmp_path, env={"TZ": "Asia/Tokyo", "TMPDIR": tmp_path, "PREFIX": "/opt"})

    def digests(directory):
        return {path.name: sha256(path.read_bytes()) for path in directory.iterdir()}

    assert digests(again) == digests(packed)
    assert len(digests(packed)) == 3


@pytest.mark.parametrize("script", ["image", "package"])
@pytest.mark.parametrize(
    ("binary", "complaint"),
    [("/no/such/file", "no such file"), (REPOSITORY / "LICENSE", "not a Linux program"), ("/bin/ls", "dynamically")],
)
def test_a_binary_that_could_not_run_is_refused(tmp_path, script, binary, complaint):
    result = attempt(SCRIPTS / script, binary, tmp_path / "out")
    assert result.returncode == 1
    assert f"{binary}: " in result.stderr and complaint in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_deb_installs_runs_keeps_an_edited_config_and_purges(packed, tmp_path):
    root = tmp_path / "root"
    dpkg = [*dpkg_in(root), "--force-not-root", "--force-script-chrootless"]
    run(*dpkg, "--install", only(packed, "*.deb"))
    assert f"Version: {VERSION.replace('-', '~', 1)}\n" in run(*dpkg, "--status", "nodesteward")
    assert run(*dpkg, "--verify", "nodesteward") == ""
    assert f"ExecStart=/usr/bin/nodesteward agent --config /{CONFIG} " in (root / "usr" / UNIT).read_text()
    assert_names_every_library((root / "usr/share/doc/nodesteward/copyright").read_text(errors="replace"))
    assert offered(root / "usr/bin/nodesteward", root / CONFIG, tmp_path) == {}

    (root / CONFIG).write_text(EDITED_CONFIG)
    run(*dpkg, "--install", only(packed, "*.deb"))
    assert offered(root / "usr/bin/kubectl-steward", root / CONFIG, tmp_path) == {"example.com/seat": 2}

    run(*dpkg, "--purge", "nodesteward")
    assert not (root / "usr").exists() and not (root / CONFIG).exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="dpkg needs root to run a package's scripts in a chroot")
def test_the_deb_never_starts_the_agent_but_restarts_and_stops_it(packed, tmp_path):
    root = tmp_path / "root"
    dpkg = dpkg_in(root)
    (root / "run/systemd/system").mkdir(parents=True)
    (root / "bin").mkdir()
    shutil.copy("/bin/busybox", root / "bin/sh")
    (root / "bin/systemctl").write_text('#!/bin/sh\necho "$*" >>/calls\n')
    (root / "bin/systemctl").chmod(0o755)

    def systemctl_calls(*arguments):
        (root / "calls").write_text("")
        run(*dpkg, *arguments, env={"PATH": "/bin:/usr/bin:/sbin:/usr/sbin"})
        return (root / "calls").read_text().splitlines()

    deb = only(packed, "*.deb")
    assert systemctl_calls("--install", deb) == ["daemon-reload"]
    assert systemctl_calls("--install", deb) == ["daemon-reload", "try-restart nodesteward-agent.service"]
    assert systemctl_calls("--remove", "nodesteward") == ["disable --now nodesteward-agent.service", "daemon-reload"]


def test_the_tarball_unpacks_over_a_prefix_and_runs(packed, tmp_path):
    prefix = tmp_path / "local"
    prefix.mkdir()
    run("tar", "-xf", only(packed, "*.tar.gz"), "-C", prefix, "--strip-components=1", "--no-overwrite-dir")
    assert sorted(path.name for path in prefix.iterdir()) == ["bin", "lib", "share"]
    assert "ExecStart=/usr/local/bin/nodesteward agent " in (prefix / UNIT).read_text()
    assert_names_every_library((prefix / "share/doc/nodesteward/THIRD-PARTY-NOTICES").read_text(errors="replace"))
    assert offered(prefix / "bin/kubectl-steward", prefix / "share/nodesteward/config.yaml", tmp_path) == {}


def test_installing_twice_keeps_an_edited_config(tmp_path):
    root = tmp_path / "staging area"
    run(SCRIPTS / "install", BINARY, env={"DESTDIR": root, "PREFIX": ""})
    (root / CONFIG).write_text(EDITED_CONFIG)
    assert f"Kept      {root / CONFIG}" in run(SCRIPTS / "install", BINARY, env={"DESTDIR": root, "PREFIX": ""})
    assert offered(root / "usr/local/bin/kubectl-steward", root / CONFIG, tmp_path) == {"example.com/seat": 2}


def test_another_prefix_holds_everything_and_its_unit_points_there(tmp_path):
    run(SCRIPTS / "install", BINARY, env={"DESTDIR": "", "PREFIX": tmp_path})
    (line,) = [line for line in (tmp_path / UNIT).read_text().splitlines() if line.startswith("ExecStart=")]
    program, *arguments = shlex.split(line.removeprefix("ExecStart="))
    assert program == str(tmp_path / "bin/nodesteward")
    assert arguments == ["agent", "--config", str(tmp_path / CONFIG), "--listen", "127.0.0.1:9817"]
    run(program, "check", tmp_path / CONFIG)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("reclaim", [False, True])
def test_systemd_accepts_the_unit(tmp_path, reclaim):
    run(SCRIPTS / "install", BINARY, env={"DESTDIR": "", "PREFIX": tmp_path})
    if reclaim:
        (tmp_path / f"{UNIT}.d").mkdir()
        shutil.copy(REPOSITORY / "deploy/systemd/reclaim.conf", tmp_path / f"{UNIT}.d")
    result = attempt("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / UNIT)
    assert result.returncode == 0, result.stderr
    assert "nodesteward" not in result.stderr
    review = attempt("systemd-analyze", "security", "--offline=true", "--json=short", tmp_path / UNIT)
    in_force = {setting["json_field"]: setting["set"] for setting in json.loads(review.stdout)}
    assert in_force["ProtectControlGroups"] == in_force["CapabilityBoundingSet_CAP_KILL"] == (not reclaim)
    assert in_force["CapabilityBoundingSet_CAP_SYS_ADMIN"]


def test_a_relative_prefix_is_refused(tmp_path):
    result = attempt(SCRIPTS / "install", BINARY, env={"PREFIX": "local"}, cwd=tmp_path)
    assert result.returncode == 1
    assert "PREFIX is 'local'; give an absolute path" in result.stderr
    assert list(tmp_path.iterdir()) == []
