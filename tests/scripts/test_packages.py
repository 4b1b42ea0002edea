"""The image, the .deb, the tarball, a release and `make install`, each made from the built binary and then used."""

import gzip
import hashlib
import io
import json
import os
import platform
import re
import shlex
import shutil
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SCRIPTS = REPOSITORY / "scripts"
BINARY = Path(os.environ.get("NODESTEWARD", REPOSITORY / "build/nodesteward")).resolve()
VERSION = (REPOSITORY / "VERSION").read_text().strip()
EPOCH = 1700000000
CONFIG = "etc/nodesteward/config.yaml"
UNIT = "lib/systemd/system/nodesteward-agent.service"
EDITED_CONFIG = "domain: example.com\ndevices: [{name: seat, count: 2}]\n"
LIBRARIES = ["Boost", "CLI11", "fmt", "glibc", "libstdc++", "nghttp2", "nlohmann-json", "OpenSSL", "protobuf"]
LIBRARIES += ["HowardHinnant/date", "libyaml", "spdlog", "toml++", "yaml-cpp", "zlib"]
DROP_IN = "share/nodesteward/reclaim.conf"
# The header of an AArch64 program and no more. The cross build takes too long for a test.
ARM64_PROGRAM = b"\x7fELF\x02\x01\x01" + struct.pack("<9xHHIQQQIHHHHHH", 2, 183, 1, 0, 0, 0, 0, 64, 56, 0, 64, 0, 0)

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="a release is made on x86-64")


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


def blob_in(files, descriptor):
    data = files["blobs/" + descriptor["digest"].replace(":", "/")]
    assert (sha256(data), len(data)) == (descriptor["digest"], descriptor["size"])
    return data


def image_parts(files, entry):
    """An image's parts, each found by its descriptor and checked against it."""
    manifest = json.loads(blob_in(files, entry))
    (layer,) = manifest["layers"]
    config = json.loads(blob_in(files, manifest["config"]))
    return {"files": files, "entry": entry, "config": config, "layer": gzip.decompress(blob_in(files, layer))}


def stand_in_for_arm64(directory, emulator='exec "$native" "$@"'):
    """Makes a program, its libraries' versions, and a qemu-aarch64 that runs `emulator` in the program's place."""
    (directory / "arm64").write_bytes(ARM64_PROGRAM)
    packages = re.findall(r'"([^ "]+-dev):', (SCRIPTS / "notices").read_text())
    (directory / "sources").write_text("".join(f"{package} {package}=1-sysroot\n" for package in packages))
    (directory / "qemu-aarch64").write_text(f"#!/bin/sh\nnative={shlex.quote(str(BINARY))}\nshift\n{emulator}\n")
    (directory / "qemu-aarch64").chmod(0o755)
    return directory / "arm64", {"SYSROOT": directory, "PATH": f"{directory}:{os.environ['PATH']}"}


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


def assert_completes(prefix, zsh_directory):
    scripts = {
        "bash": "bash-completion/completions/nodesteward",
        "zsh": f"zsh/{zsh_directory}/_nodesteward",
        "fish": "fish/vendor_completions.d/nodesteward.fish",
    }
    for shell, path in scripts.items():
        assert (prefix / "share" / path).read_text() == run(BINARY, "completion", shell)
    assert "status" in run(prefix / "bin/kubectl_complete-steward", "sta").split()


def dpkg_in(root):
    (root / "var/lib/dpkg").mkdir(parents=True)
    return ["dpkg", f"--root={root}", f"--log={root}/dpkg.log"]


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packed")
    run(SCRIPTS / "image", BINARY, directory / "image.tar")
    run(SCRIPTS / "package", BINARY, directory)
    return directory


@pytest.fixture(scope="module")
def image(packed):
    files = files_in((packed / "image.tar").read_bytes())
    (entry,) = json.loads(files["index.json"])["manifests"]
    return image_parts(files, entry)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Made over an earlier release, and in surroundings unlike those of `packed`."""
    scratch = tmp_path_factory.mktemp("release")
    arm64, env = stand_in_for_arm64(scratch)
    shutil.copyfile(BINARY, scratch / "another name")
    directory = scratch / "used directory"
    directory.mkdir()
    (directory / "SHA256SUMS").touch()
    (directory / "nodesteward_0.0.1_amd64.deb").touch()
    env |= {"TZ": "Asia/Tokyo", "TMPDIR": scratch, "PREFIX": "/opt"}
    run(SCRIPTS / "release", "another name", arm64, directory.name, umask=0o077, cwd=scratch, env=env)
    return directory


@pytest.fixture(scope="module")
def released_images(release):
    files = files_in(only(release, "*-image.tar").read_bytes())
    (entry,) = json.loads(files["index.json"])["manifests"]
    assert entry["mediaType"] == "application/vnd.oci.image.index.v1+json"
    assert entry["annotations"]["io.containerd.image.name"] == f"localhost/nodesteward:{VERSION}"
    entries = json.loads(blob_in(files, entry))["manifests"]
    return {entry["platform"]["architecture"]: image_parts(files, entry) for entry in entries}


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


@needs_x86
def test_packing_again_elsewhere_gives_the_same_bytes(packed, image, release, released_images):
    for path in [only(packed, "*.deb"), only(packed, "*.tar.gz")]:
        assert sha256((release / path.name).read_bytes()) == sha256(path.read_bytes())
    assert released_images["amd64"]["entry"]["digest"] == image["entry"]["digest"]


@needs_x86
def test_a_release_holds_each_file_with_its_checksum_and_nothing_older(release):
    expected = {f"nodesteward-{VERSION}.tgz", f"nodesteward-{VERSION}-image.tar"}
    for architecture in ["amd64", "arm64"]:
        expected |= {f"nodesteward-{VERSION}-linux-{architecture}{end}" for end in ["", ".notices.txt", ".tar.gz"]}
        expected.add(f"nodesteward_{VERSION}_{architecture}.deb")
    assert {path.name for path in release.iterdir()} == expected | {"SHA256SUMS"}
    checked = run("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=release)
    assert set(checked.splitlines()) == {f"{name}: OK" for name in expected}


@needs_x86
@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_each_architecture_gets_its_own_program_and_notices(release, released_images, architecture, tmp_path):
    stem = f"nodesteward-{VERSION}-linux-{architecture}"
    deb = release / f"nodesteward_{VERSION}_{architecture}.deb"
    assert run("dpkg-deb", "--field", deb, "Architecture") == f"{architecture}\n"
    assert released_images[architecture]["config"]["architecture"] == architecture

    run("dpkg-deb", "--extract", deb, tmp_path)
    layer = files_in(released_images[architecture]["layer"])
    tarball = files_in((release / f"{stem}.tar.gz").read_bytes())
    programs = [layer["nodesteward"], tarball[f"{stem}/bin/nodesteward"]]
    programs += [path.read_bytes() for path in [release / stem, tmp_path / "usr/bin/nodesteward"]]
    assert set(map(sha256, programs)) == {sha256(ARM64_PROGRAM if architecture == "arm64" else BINARY.read_bytes())}

    notices = (release / f"{stem}.notices.txt").read_bytes()
    assert (b"OpenSSL (libssl-dev=1-sysroot)" in notices) == (architecture == "arm64")
    assert layer["usr/share/doc/nodesteward/THIRD-PARTY-NOTICES"] == notices
    assert tarball[f"{stem}/share/doc/nodesteward/THIRD-PARTY-NOTICES"] == notices
    assert (tmp_path / "usr/share/doc/nodesteward/copyright").read_bytes().endswith(notices)


@needs_x86
def test_the_released_chart_renders_as_the_checkouts(release):
    helm = Path(run(SCRIPTS / "tools", "path").strip()) / "helm"
    chart = only(release, "*.tgz")
    assert "nodesteward/values.schema.json" in files_in(chart.read_bytes())
    assert run(helm, "template", "r", chart) == run(helm, "template", "r", REPOSITORY / "deploy/chart")


@needs_x86
@pytest.mark.parametrize(
    ("emulator", "complaint"),
    [
        ('"$native" "$@" | sed s/ttyUSBé/ttyUSB/', "the two binaries differ, as above, at: nodesteward devices "),
        ('"$native" "$@" && [ "$1" != status ]', "the arm64 binary failed at: nodesteward status "),
    ],
)
def test_an_arm64_binary_that_answers_otherwise_is_not_released(tmp_path, emulator, complaint):
    arm64, env = stand_in_for_arm64(tmp_path, emulator)
    result = attempt(SCRIPTS / "release", BINARY, arm64, tmp_path / "out", env=env)
    assert result.returncode == 1
    assert complaint in result.stderr
    assert not (tmp_path / "out").exists()


@needs_x86
@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (["release", "arm64", BINARY, "out"], "arm64: built for arm64; pass the amd64 binary"),
        (["release", BINARY, "arm64", "."], ". holds something other than a release"),
        (["image", BINARY, BINARY, "out.tar"], "a second binary for amd64"),
        (["image", BINARY, BINARY, "arm64"], "usage: "),
    ],
)
def test_muddled_arguments_change_nothing(tmp_path, command, complaint):
    _, env = stand_in_for_arm64(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = attempt(SCRIPTS / command[0], *command[1:], cwd=tmp_path, env=env)
    assert result.returncode != 0
    assert complaint in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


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
    assert_completes(root / "usr", "vendor-completions")
    assert (root / "usr" / DROP_IN).read_text() == (REPOSITORY / "deploy/systemd/reclaim.conf").read_text()
    assert not list(root.rglob("*.service.d"))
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
    assert_completes(prefix, "site-functions")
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
        shutil.copy(tmp_path / DROP_IN, tmp_path / f"{UNIT}.d")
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
