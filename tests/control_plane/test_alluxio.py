"""What the controller makes of AlluxioRuntimes, on the real API server and scheduler. No Alluxio runs."""

import contextlib
import json
import re
import subprocess

import pytest
import yaml
from alluxio_controller import own_namespace, running_controller

from support.alluxio_scene import (
    MEMORY,
    OWN_NETWORK,
    StandIn,
    by_name,
    dataset,
    dataset_crd,
    java_options,
    journal,
    runtime,
)
from support.claim_tools import install_crds
from support.control_plane import ApiError
from support.harness import BINARY, ROOT, wait_for

WORKERS = [f"lake-worker-{number}-0" for number in range(3)]
NOWHERE = {"nodeSelector": {"no-such": "node"}}
ON_SSD = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}]}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@pytest.fixture(scope="module")
def controller(control_plane, crds, tmp_path_factory):
    with running_controller(control_plane, tmp_path_factory.mktemp("alluxio")) as running:
        yield running


@pytest.fixture
def scene(control_plane, controller):
    with own_namespace(control_plane) as made:
        yield made


@pytest.fixture(scope="module")
def with_datasets(control_plane):
    install_crds(control_plane, [dataset_crd()])


def uid(obj):
    return obj and obj["metadata"]["uid"]


def mounts_of(container):
    return {mount["mountPath"]: mount["name"] for mount in container["volumeMounts"]}


def env_of(container):
    return {name: variable.get("value", "") for name, variable in by_name(container["env"]).items()}


def wait_for_event(scene, reason, text):
    def is_there():
        return any(one["reason"] == reason and text in one["message"] for one in scene.all("events").values())

    wait_for(f"an Event {reason} with {text}", is_there, 20)


def versions(scene):
    kinds = ("configmaps", "services", "statefulsets", "cacheworkersets")
    return {
        (kind, name): obj["metadata"].get("generation", obj["metadata"]["resourceVersion"])
        for kind in kinds
        for name, obj in scene.all(kind).items()
        if name.startswith("lake")
    }


def test_the_example_renders_without_fluids_crd_which_is_asked_for_only_then(scene, controller):
    wait_for("the controller to be ready", lambda: controller.get("/readyz")[0] == 200)
    assert "datasets" not in controller.get("/metrics")[1]
    scene.create(yaml.safe_load((ROOT / "examples/alluxio.yaml").read_text()))
    config, master, worker = scene.rendered()
    assert "datasets" in controller.get("/metrics")[1]
    assert scene.ignored() == set()
    assert scene.status()["masterAddress"] == f"lake-master-0.{scene.namespace}:19998"
    client = yaml.safe_load((ROOT / "examples/alluxio-client.yaml").read_text())
    scene.api.create(scene.path("jobs") + "?fieldValidation=Strict&dryRun=All", client)

    properties, _ = java_options(config["ALLUXIO_JAVA_OPTS"])
    assert properties["alluxio.user.short.circuit.enabled"] == "false"
    assert java_options(config["ALLUXIO_MASTER_JAVA_OPTS"])[1] == ["-Xmx2G"]
    assert by_name(worker["spec"]["volumes"])["mem"]["emptyDir"] == {"medium": "Memory", "sizeLimit": str(2 << 30)}
    assert worker["spec"]["containers"][0]["resources"]["requests"] == {"memory": str(2 << 30)}
    assert master["spec"]["hostNetwork"]
    ports = [
        port["containerPort"] for pod in (master, worker) for one in pod["spec"]["containers"] for port in one["ports"]
    ]
    assert len(set(ports)) == 9
    assert all(20000 <= port < 26000 for port in ports[1:])
    assert sorted(int(value) for key, value in properties.items() if key.endswith(".port")) == sorted(ports)


def test_phases_follow_the_pods_and_a_retired_worker_stays_gone(scene):
    manifest = runtime(replicas=3, mounts=[], tieredstore={"levels": [MEMORY]}, **OWN_NETWORK)
    manifest["metadata"]["namespace"] = scene.namespace
    scene.plane.apply(manifest)
    scene.wait_for_reason("WorkersReady", "NotReady")
    pods = scene.start("lake-master-0", WORKERS[0])
    scene.wait_for_reason("WorkersReady", "PartialReady")
    pods |= scene.start(*WORKERS[1:])
    scene.wait_for_reason("Ready", "AllReady")
    assert len({pods[name]["spec"]["nodeName"] for name in WORKERS}) == 3
    table = scene.plane.kubectl("get", "alluxio", "-n", scene.namespace, "-o", "wide", "--no-headers")
    assert table.split()[:7] == ["lake", "1", "1", "Ready", "3", "3", "Ready"]
    scale = scene.api.get(scene.path("alluxioruntimes", "lake") + "/scale")["status"]
    assert scale["replicas"] == 3
    assert set(scene.all(f"pods?labelSelector={scale['selector']}")) == set(WORKERS)

    retire = [
        BINARY,
        "cache",
        "retire",
        "lake",
        WORKERS[1],
        "-n",
        scene.namespace,
        "--kubeconfig",
        scene.plane.kubeconfig,
    ]
    subprocess.run(retire, check=True, env={})
    (drain,) = wait_for("the default drain", lambda: scene.all("pods?labelSelector=role=alluxio-drain"), 20).values()
    assert env_of(drain["spec"]["containers"][0])["WORKER_NAME"] == "lake-worker-1"
    assert not scene.is_going(WORKERS[1])
    scene.api.patch(scene.path("pods", drain["metadata"]["name"]) + "/status", {"status": {"phase": "Succeeded"}})
    wait_for("the worker to go", lambda: scene.is_going(WORKERS[1]))
    scene.api.delete(scene.path("pods", WORKERS[1]))
    folder, node = f"/dev/shm/{scene.namespace}/lake", pods[WORKERS[1]]["spec"]["nodeName"]
    assert scene.wait_for_reason("TierDataRemoved", "LeftOnNodes").endswith(f"{folder} on {node}")
    wait_for_event(scene, "LeftOnNodes", f"{folder} on {node}")
    assert scene.get("cacheworkersets", "lake-worker")["spec"]["replicas"] == 2

    manifest["spec"]["retire"] = ["lake-worker-9"]
    scene.plane.apply(manifest)
    scene.start("lake-worker-3-0")
    scene.wait_for_reason("TierDataRemoved", "HostPath")
    assert scene.status()["tierFolders"] == [{"path": folder, "inUseOn": ["node0", "node1", "node2"]}]
    assert scene.get("cacheworkersets", "lake-worker")["spec"]["retire"] == ["lake-worker-1", "lake-worker-9"]

    scene.api.patch(scene.path("alluxioruntimes", "lake") + "/scale", {"spec": {"replicas": 4}})
    wait_for(
        "a fourth worker to find no node",
        lambda: "the pod is unschedulable" in json.dumps(scene.get("cacheworkersets", "lake-worker")),
    )
    scene.wait_for_reason("WorkersReady", "PartialReady")
    assert scene.get("pods", WORKERS[1]) is None
    del pods[WORKERS[1]]
    assert {name: uid(scene.get("pods", name)) for name in pods} == {name: uid(pod) for name, pod in pods.items()}
    scene.api.delete(scene.path("alluxioruntimes", "lake"))
    wait_for_event(
        scene, "LeftOnNodes", f"The deleted runtime has left files behind, which you may delete: {folder} on node"
    )


def test_the_label_retires_through_the_runtime_and_its_drain(scene):
    drain = {"template": {"spec": {"containers": [{"name": "drain", "image": "none"}]}}}
    scene.create(runtime(replicas=1, mounts=[], workerType="STS", drain=drain))
    scene.start("lake-worker-0")
    scene.wait_for_reason("WorkersReady", "Ready")
    scene.api.patch(
        scene.path("pods", "lake-worker-0"), {"metadata": {"labels": {"apps.kruise.io/specified-delete": ""}}}
    )
    scene.wait_for_reason("Draining", "DrainRunning")
    spec = scene.get("alluxioruntimes", "lake")["spec"]
    assert (spec["replicas"], spec["retire"]) == (0, ["lake-worker-0"])
    scene.edit(skipDrain=["lake-worker-0"])
    wait_for("the worker to go", lambda: scene.get("pods", "lake-worker-0")["metadata"].get("deletionTimestamp"))


def test_a_master_keeps_its_journal_on_a_claim_and_takes_a_change_before_the_workers(scene):
    scene.create(runtime(replicas=1, mounts=[], master=NOWHERE, journal={"size": "1Gi"}))
    wait_for("a master", lambda: scene.get("pods", "lake-master-0"))
    scene.edit(master=None)
    wait_for("its successor", lambda: "no-such" not in str(scene.get("pods", "lake-master-0") or NOWHERE))
    assert "create a default StorageClass" in scene.wait_for_reason("Ready", "ClaimUnbound")
    master = scene.start("lake-master-0", WORKERS[0])["lake-master-0"]
    scene.wait_for_reason("Ready", "AllReady")
    scene.wait_for_reason("JournalDurable", "OnClaim")
    volume = by_name(master["spec"]["volumes"])[mounts_of(master["spec"]["containers"][0])["/journal"]]
    claim = scene.get("persistentvolumeclaims", volume["persistentVolumeClaim"]["claimName"])
    assert claim["spec"]["resources"]["requests"] == {"storage": str(1 << 30)}

    config, _, worker = scene.rendered()
    scene.edit(properties={"alluxio.master.metastore": "HEAP"})
    wait_for("the master to be replaced", lambda: scene.is_going("lake-master-0"), 20)
    assert scene.rendered()[::2] == (config, worker)
    scene.api.delete(scene.path("pods", "lake-master-0"))
    wait_for(
        "the workers to wait", lambda: "once all masters are ready" in scene.condition("MasterUpToDate")["message"]
    )
    assert scene.rendered()[::2] == (config, worker)
    successor = scene.start("lake-master-0")["lake-master-0"]["spec"]
    assert volume in successor["volumes"]
    assert "metastore=HEAP" in env_of(successor["containers"][0])["ALLUXIO_JAVA_OPTS"]
    wait_for("the workers to follow", lambda: scene.rendered()[2] != worker)
    assert "metastore=HEAP" in scene.rendered()[0]["ALLUXIO_JAVA_OPTS"]
    scene.wait_for_reason("MasterUpToDate", "UpToDate")

    before = scene.rendered()
    scene.edit(master={"replicas": 3})
    assert "spec.master.replicas cannot change" in scene.wait_for_reason("MasterUpToDate", "RecreateNeeded")
    scene.edit(master=None, journal={"size": "2Gi"})
    assert "claim cannot change" in scene.wait_for_reason("MasterUpToDate", "RecreateNeeded")
    assert scene.rendered() == before
    assert not scene.is_going("lake-master-0")


def test_masters_are_replaced_one_at_a_time(scene):
    masters = [f"lake-master-{i}" for i in range(3)]
    scene.create(runtime(mounts=[], master={"replicas": 3}))
    scene.start(*masters)
    scene.wait_for_reason("MasterReady", "Ready")
    scene.edit(master={"env": {"NEW": "1"}})
    (first,) = wait_for("a master to go", lambda: [name for name in masters if scene.is_going(name)], 20)
    others = set(masters) - {first}
    scene.api.delete(scene.path("pods", first))
    wait_for("its successor", lambda: scene.get("pods", first))
    scene.edit(skipDrain=["lake-worker-9"])
    assert set(scene.wait_for_reason("MasterUpToDate", "Restarting").split(": ")[1].split(", ")) == others
    assert not any(scene.is_going(name) for name in others)
    scene.start(first)
    assert len(wait_for("the next to go", lambda: [name for name in others if scene.is_going(name)], 20)) == 1


def as_the_first_release_made_it(workload):
    """With an emptyDir, and only the hashes that tests/formats pins for annotations."""
    pod = workload["spec"]["template"]
    del workload["spec"]["volumeClaimTemplates"], pod["metadata"]["annotations"]["nodesteward.dev/journal"]
    pod["spec"]["volumes"] = [{"name": "alluxio-journal", "emptyDir": {}}]
    metadata = {key: workload["metadata"][key] for key in ("name", "labels", "ownerReferences")}
    hash_key = "nodesteward.dev/template-hash"
    metadata["annotations"] = {hash_key: workload["metadata"]["annotations"][hash_key]}
    return {"kind": "StatefulSet", "metadata": metadata, "spec": workload["spec"]}


def test_a_runtime_of_the_first_release_keeps_its_pods_until_its_journal_is_moved(scene):
    scene.create(runtime(replicas=1, mounts=[]))
    config, _, worker = scene.rendered()
    # An invalid spec keeps the controller away.
    scene.edit(jvmOptions=["a b"])
    scene.wait_for_reason("Reconciled", "InvalidSpec")
    old = as_the_first_release_made_it(scene.get("statefulsets", "lake-master"))

    def delete_master():
        before = uid(scene.get("pods", "lake-master-0"))
        scene.api.delete(scene.path("statefulsets", "lake-master"))
        if uid(scene.get("pods", "lake-master-0")) == before:
            with contextlib.suppress(ApiError):
                scene.api.delete(scene.path("pods", "lake-master-0"))

    wait_for("a master", lambda: scene.get("pods", "lake-master-0"))
    delete_master()
    scene.create(old)
    scene.start("lake-master-0", WORKERS[0])
    scene.edit(jvmOptions=None, runAs={"uid": 1201, "gid": 1201})
    assert "docs/how-to/alluxio.md" in scene.wait_for_reason("JournalDurable", "MoveNeeded")
    scene.wait_for_reason("MasterUpToDate", "UpToDate")
    assert scene.ignored() == {"spec.runAs"}
    assert scene.rendered()[::2] == (config, worker)

    scene.edit(replicas=2, master={"ports": {"rpc": 4000}})
    assert "kubectl delete pod" in scene.wait_for_reason("MasterUpToDate", "RestartNeeded")
    wait_for("a second worker", lambda: scene.get("pods", WORKERS[1]))
    assert scene.rendered()[::2] == (config, worker)
    assert not scene.status()["masterAddress"].endswith(":4000")
    assert not any(scene.is_going(name) for name in ("lake-master-0", WORKERS[0]))

    delete_master()
    scene.start("lake-master-0")
    scene.wait_for_reason("JournalDurable", "OnClaim")
    wait_for("runAs", lambda: scene.rendered()[2]["spec"]["containers"][0]["securityContext"]["runAsUser"] == 1201)
    claim, _ = yaml.safe_load_all((ROOT / "examples/alluxio-journal.yaml").read_text())
    assert claim["metadata"]["name"] in scene.condition("JournalDurable")["message"]


def test_under_run_as_every_pod_passes_restricted_and_has_a_name_and_folders(scene, tmp_path):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    scene.api.patch(f"/api/v1/namespaces/{scene.namespace}", {"metadata": {"labels": labels}})
    user = {"uid": 1201, "gid": 1202, "user": "ann", "group": "staff"}
    scene.create(runtime(replicas=1, mounts=[], runAs=user, **OWN_NETWORK))
    config, master, worker = scene.rendered()
    assert scene.ignored() == set()
    assert "impersonation.ann.users=*" in config["ALLUXIO_JAVA_OPTS"]
    assert master["spec"]["securityContext"]["fsGroup"] == 1202
    scratch = master["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"]
    assert scratch.split(",") == [volume["name"] for volume in master["spec"]["volumes"] if "emptyDir" in volume]
    drain = scene.get("cacheworkersets", "lake-worker")["spec"]["drain"]["template"]["spec"]
    scene.api.create(
        scene.path("pods") + "?fieldValidation=Strict&dryRun=All", {"metadata": {"name": "d"}, "spec": drain}
    )
    wait_for("the pods to be admitted", lambda: {"lake-master-0", WORKERS[0]} <= set(scene.all("pods")), 20)

    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/log4j.properties").touch()
    for number, pod in enumerate((master["spec"], worker["spec"], drain)):
        volume = tmp_path / str(number)
        volume.mkdir()
        shell, flag, script, *words = by_name(pod["initContainers"])["prepare-user"]["command"]
        script = script.replace("/alluxio-user", str(volume)).replace("/opt/alluxio", str(tmp_path))
        subprocess.run([shell, flag, script, *words], check=True)
        for container in pod["containers"]:
            context = container["securityContext"]
            assert (context["runAsUser"], context["runAsGroup"]) == (1201, 1202)
            at = {one["mountPath"]: volume / one["subPath"] for one in container["volumeMounts"] if "subPath" in one}
            assert at["/etc/passwd"].read_text().startswith("ann:x:1201:1202:")
            groups = at["/etc/group"].read_text().splitlines()
            assert [line for line in groups if line.startswith("staff:")] == ["staff:x:1202:"]
            assert (at["/opt/alluxio/conf"] / "log4j.properties").exists()
            assert all(at[path].is_dir() for path in ("/opt/alluxio/logs", "/opt/alluxio/metastore", "/underFSStorage"))


def test_under_run_as_only_the_journal_and_the_levels_change_their_owner(scene):
    mounts = [{"name": "data", "mountPoint": "pvc://data"}]
    scene.create(runtime(mounts=mounts, tieredstore={"levels": [MEMORY]}, runAs={"uid": 7, "gid": 8}))
    _, master, worker = scene.rendered()
    for pod, folder in ((master["spec"], "/journal"), (worker["spec"], f"/dev/shm/{scene.namespace}/lake")):
        assert "fsGroup" not in pod.get("securityContext", {})
        owner = by_name(pod["initContainers"])["own-folders"]
        assert (owner["command"][-2:], list(mounts_of(owner))) == (["7:8", folder], [folder])


def test_heaps_follow_the_containers_limits(scene):
    def sizes(process):
        flags = java_options(scene.rendered()[0][f"ALLUXIO_{process}_JAVA_OPTS"])[1]
        return [flag for flag in flags if "Unlock" not in flag]

    limit = {"resources": {"limits": {"memory": "6Gi"}}}
    scene.create(runtime(mounts=[], tieredstore={"levels": [MEMORY]}, master=limit, worker=limit))
    assert sizes("MASTER") == ["-Xmx3072m"]
    assert sizes("WORKER") == ["-Xmx2048m", "-XX:MaxDirectMemorySize=2048m"]
    scene.edit(master={"jvmOptions": ["-Xss2m"]}, worker={"jvmOptions": ["-Xmx1g"]})
    assert sizes("MASTER") == ["-Xss2m", "-Xmx3072m"]
    assert sizes("WORKER") == ["-Xmx1g", "-XX:MaxDirectMemorySize=2048m"]


def test_the_default_drain_ends_once_no_file_depends_on_the_worker(scene, tmp_path):
    mounts = [{"name": "data", "mountPoint": "s3://bucket"}, {"name": "claim", "mountPoint": "pvc://claim"}]
    scene.create(runtime(mounts=mounts, properties={"region": "${REGION}"}))
    config = scene.rendered()[0]
    assert java_options(config["ALLUXIO_JAVA_OPTS"])[0]["alluxio.user.file.writetype.default"] == "CACHE_THROUGH"
    container = scene.get("cacheworkersets", "lake-worker")["spec"]["drain"]["template"]["spec"]["containers"][0]
    env = config | env_of(container) | {"WORKER_NAME": "w", "WORKER_NODE_ADDRESS": "192.0.2.1", "REGION": "eu"}
    here, elsewhere = {"hosts": ["192.0.2.1"]}, {"hosts": ["192.0.2.10"]}

    def drain(files, **state):
        alluxio = StandIn(tmp_path, {"/data": "s3://bucket/"}, files=files, **state)
        result = alluxio.run(container["command"], **env)
        assert java_options(alluxio.state["java_options"])[0]["region"] == "eu"
        return result, {path for path, file in alluxio.state["files"].items() if file["state"] != "PERSISTED"}

    files = {
        "/data/it's a /file *": {"state": "NOT_PERSISTED", **here},
        "/data/on its way": {"state": "TO_BE_PERSISTED", **here},
        "/data/temporary": {"state": "NOT_PERSISTED", "renamed_to": "/data/final", **here},
        "/claim/done": {"state": "PERSISTED", **here},
        "/data/open": {"state": "NOT_PERSISTED", "size": 0, "stuck": True, **here},
        "/data/lost": {"state": "LOST"},
        "/data/anothers": {"state": "NOT_PERSISTED", "stuck": True, **elsewhere},
    }
    result, unsaved = drain(files, permissions=True)
    assert (result.returncode, unsaved) == (0, {"/data/open", "/data/lost", "/data/anothers"}), result
    assert drain({}, busy=True)[0].returncode == 0
    # The listing pads so short a path with a space.
    short = StandIn(tmp_path, {"/d": "s3://short/"}, files={"/d/f": {"state": "NOT_PERSISTED", **here}})
    assert short.run(container["command"], **env).returncode == 0
    assert short.state["files"]["/d/f"]["state"] == "PERSISTED"

    result, _ = drain({}, down=True)
    assert (result.returncode, result.stderr) == (1, "Failed to connect to master\n")
    stuck = {"state": "NOT_PERSISTED", "stuck": True, **here}
    result, _ = drain({"/data/stuck": stuck, "/database": {"state": "PERSISTED", **here}})
    assert result.returncode == 1
    assert result.stdout.splitlines()[-2:] == ["NOT_PERSISTED /data/stuck", "OUTSIDE_ALL_MOUNTS /database"]


def test_several_masters_get_a_service_each_and_drift_is_put_right(scene):
    spec = journal(3, emptyDir={})
    spec["master"] |= OWN_NETWORK["master"]
    scene.create(runtime(mounts=[], worker=OWN_NETWORK["worker"], **spec))
    config, _, _ = scene.rendered()
    properties, _ = java_options(config["ALLUXIO_JAVA_OPTS"])
    assert properties["alluxio.master.journal.type"] == "EMBEDDED"
    assert properties["alluxio.master.embedded.journal.addresses"] == ",".join(
        f"lake-master-{i}:19200" for i in range(3)
    )
    assert [port["port"] for port in scene.get("services", "lake-master-2")["spec"]["ports"]] == [
        19998,
        19999,
        19200,
        20001,
        20002,
        20003,
    ]

    scene.api.patch(scene.path("configmaps", "lake-config"), {"data": {"ALLUXIO_JAVA_OPTS": "", "MORE": "1"}})
    scene.api.patch(scene.path("cacheworkersets", "lake-worker"), {"spec": {"replicas": 2}})
    wait_for("the ConfigMap", lambda: scene.get("configmaps", "lake-config")["data"] == config)
    wait_for("the set", lambda: scene.get("cacheworkersets", "lake-worker")["spec"]["replicas"] == 0)
    scene.start(*(f"lake-master-{i}" for i in range(3)))
    scene.edit(master={"replicas": 1})
    scene.wait_for_reason("MasterUpToDate", "RestartNeeded")
    assert len(scene.all("services")) == 4
    wait_for("the new template", lambda: scene.get("statefulsets", "lake-master")["status"]["observedGeneration"] == 2)
    scene.api.delete(scene.path("pods"))
    wait_for("Services to go", lambda: set(scene.all("services")) == {"lake-master-0", "lake-worker"})
    owner = uid(scene.get("alluxioruntimes", "lake"))
    made = {"configmaps": "config", "services": "master-0", "statefulsets": "master", "cacheworkersets": "worker"}
    for kind, suffix in made.items():
        assert [one["uid"] for one in scene.get(kind, f"lake-{suffix}")["metadata"]["ownerReferences"]] == [owner]


def test_nothing_is_made_beside_anothers_configuration(scene):
    scene.create(
        {"kind": "ConfigMap", "metadata": {"name": "lake-config"}, "data": {"theirs": "1"}}, runtime(mounts=[])
    )
    assert "ConfigMap lake-config" in scene.wait_for_reason("Reconciled", "NameTaken")
    assert list(versions(scene)) == [("configmaps", "lake-config")]
    assert scene.get("configmaps", "lake-config")["data"] == {"theirs": "1"}


def test_an_invalid_spec_changes_nothing_and_what_is_ignored_is_named(scene):
    scene.create(
        runtime(mounts=[], fuse={"args": ["fuse"]}, jobWorker={"nodeSelector": {"a": "b"}}, worker={"enabeld": True})
    )
    scene.rendered()
    assert scene.ignored() == {"spec.fuse", "spec.jobWorker.nodeSelector", "spec.worker.enabeld"}
    wait_for("an Event", lambda: any(event["reason"] == "FieldsIgnored" for event in scene.all("events").values()))
    before = versions(scene)
    scene.edit(replicas=2, properties={"a": "two words"})
    assert scene.wait_for_reason("Reconciled", "InvalidSpec").startswith("spec.properties.a: passes through a shell")
    assert versions(scene) == before
    assert scene.status()["masterAddress"]

    scene.edit(
        replicas=0,
        properties=None,
        master={"volumeMounts": [{"name": "v", "mountPath": "/v"}]},
        volumes=[{"name": "v", "emtpyDir": {}}],
    )
    assert "emtpyDir" in scene.wait_for_reason("Reconciled", "WriteRefused")
    with pytest.raises(ApiError, match="cannot be changed"):
        scene.edit(workerType="STS")
    with pytest.raises(ApiError, match="at most 39"):
        scene.create(runtime("a" * 40))


def test_the_masters_probe_makes_the_mounts_those_of_the_spec(scene, tmp_path):
    secret = {"name": "key", "valueFrom": {"secretKeyRef": {"name": "s3.keys", "key": "id"}}}
    mounts = [
        {"name": "there", "mountPoint": "hdfs://name/there"},
        {
            "path": "/the",
            "mountPoint": "s3://bucket/a;b*",
            "readOnly": True,
            "options": {"o": "${REGION}&"},
            "encryptOptions": [secret],
        },
    ]
    scene.create(runtime(mounts=mounts, sharedOptions={"o": "loses", "p": "1"}))
    master = scene.rendered()[1]["spec"]
    container = master["containers"][0]
    assert (
        by_name(master["volumes"])[mounts_of(container)["/etc/fluid/secrets/s3.keys"]]["secret"]["secretName"]
        == "s3.keys"
    )

    (tmp_path / "s3.keys").mkdir()
    (tmp_path / "s3.keys/id").write_text("a $b 'c")
    alluxio = StandIn(tmp_path, {"/there": "hdfs://name/there", "/by-hand": "s3://mine"})

    def probe():
        command = scene.rendered()[1]["spec"]["containers"][0]["startupProbe"]["exec"]["command"]
        return alluxio.run(command, REGION="eu").returncode, alluxio.state["changes"]

    options = ["--option", "key=a $b 'c", "--option", "o=eu&", "--option", "p=1"]
    update = ["updateMount", "--option", "o=loses", "--option", "p=1", "/there"]
    assert probe() == (0, [["mount", "--readonly", *options, "/the", "s3://bucket/a;b*"], update])

    (tmp_path / "s3.keys/id").unlink()
    del alluxio.state["mounts"]["/the"]
    assert probe() == (1, [])

    alluxio.state["files"] = {"/there/new": {"state": "TO_BE_PERSISTED"}}
    scene.edit(mounts=[{"name": "there", "mountPoint": "s3://other/"}, {"name": "v", "mountPoint": "pvc://v"}])
    scene.edit(sharedOptions=None)
    assert probe() == (1, [])
    assert probe() == (0, [["unmount", "/there"], ["needsSync", "/v"], ["mount", "/there", "s3://other/"]])
    assert probe() == (0, [["updateMount", "/there"]])
    scene.edit(mounts=[])
    assert probe()[0] == 0
    assert set(alluxio.state["mounts"]) == {"/", "/by-hand"}

    scene.edit(mounts=[{"path": path, "mountPoint": f"s3://{path[-1]}"} for path in ("/a/b", "/c", "/c/d")])
    mounted = [["mount", "/a/b", "s3://b"], ["mount", "/c", "s3://c"], ["mount", "/c/d", "s3://d"]]
    assert probe() == (0, [["mkdir", "/a"], *mounted])
    assert probe() == (0, [["updateMount", path] for path in ("/a/b", "/c", "/c/d")])


def test_a_dataset_gives_what_the_runtime_lacks_and_its_loss_changes_nothing(scene, with_datasets):
    mounts = [
        {"name": "a", "mountPoint": "local:///mnt/a", "shared": True},
        {"name": "b", "mountPoint": "pvc://data/sub"},
    ]
    given = dataset(
        mounts=mounts, nodeAffinity={"required": ON_SSD}, tolerations=[{"key": "theirs"}], accessModes=["ReadOnlyMany"]
    )
    scene.create(runtime(replicas=1, tolerations=[{"key": "own"}]), given)
    wait_for("the Dataset to be seen", lambda: scene.status().get("mountsFromDataset"), 90)
    _, master, worker = scene.rendered()
    for pod in (master["spec"], worker["spec"]):
        assert pod["tolerations"] == [{"key": "own"}]
        assert pod["affinity"]["nodeAffinity"][REQUIRED] == ON_SSD
        assert by_name(pod["volumes"])["a"]["hostPath"]["path"] == "/mnt/a"
        assert {"name": "data", "mountPath": "/underFSStorage/b", "subPath": "sub"} in pod["containers"][1][
            "volumeMounts"
        ]
    assert scene.ignored() == {"dataset.spec.accessModes", "dataset.spec.mounts[0].shared", "dataset.spec.tolerations"}

    scene.api.patch(scene.path("datasets", "lake"), {"spec": {"placement": "Shared"}})
    wait_for("the placement", lambda: "Shared" in scene.rendered()[2]["metadata"]["labels"].values())
    before = versions(scene)[("cacheworkersets", "lake-worker")]
    scene.api.delete(scene.path("datasets", "lake"))
    scene.wait_for_reason("Reconciled", "DatasetGone")
    assert versions(scene)[("cacheworkersets", "lake-worker")] == before
    scene.edit(mounts=[])
    assert "provided the nodeAffinity" in scene.wait_for_reason("Reconciled", "DatasetGone")
    scene.edit(nodeAffinity={"required": ON_SSD}, placement="Shared")
    assert "a" not in by_name(scene.rendered()[2]["spec"]["volumes"])


def test_what_only_workers_use_reaches_them_while_the_master_stays(scene):
    scene.create(runtime(mounts=[], **journal(1, emptyDir={})))
    scene.start("lake-master-0")
    _, master, worker = scene.rendered()
    scene.edit(worker={"properties": {"alluxio.worker.session.timeout": "2min"}})
    config, new_master, new_worker = scene.rendered()
    assert "session.timeout=2min" in config["ALLUXIO_WORKER_JAVA_OPTS"]
    assert new_master == master
    assert new_worker != worker
    scene.wait_for_reason("MasterUpToDate", "UpToDate")


def test_a_users_journal_and_heap_win_and_a_worker_is_ready_only_when_it_serves(scene):
    scene.create(runtime(jvmOptions=["-Xmx2G"], **journal(1, emptyDir={})))
    config, master, worker = scene.rendered()
    assert set(by_name(master["spec"]["volumes"])) == {"j"}
    assert re.findall(r"-Xmx\S+", " ".join(config.values())) == ["-Xmx2G"]
    assert worker["spec"]["containers"][0]["readinessProbe"]["httpGet"]["port"] == "web"


def test_the_number_of_masters_waits_for_those_that_run(scene):
    scene.create(runtime(mounts=[], **journal(1, emptyDir={})))
    scene.start("lake-master-0")
    scene.wait_for_reason("JournalDurable", "GoesWithPod")
    scene.edit(master={"replicas": 3})
    scene.wait_for_reason("MasterUpToDate", "RestartNeeded")
    assert scene.get("statefulsets", "lake-master")["spec"]["replicas"] == 1
    wait_for("the new template", lambda: scene.get("statefulsets", "lake-master")["status"]["observedGeneration"] == 2)
    scene.api.delete(scene.path("pods", "lake-master-0"))
    wait_for("three masters", lambda: scene.get("statefulsets", "lake-master")["spec"]["replicas"] == 3)
