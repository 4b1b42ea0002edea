"""AlluxioRuntimes compared with the samples and the chart in a checkout of Fluid. No Alluxio runs."""

import os
from pathlib import Path

import alluxio_fluid
import pytest
from alluxio_controller import own_namespace, running_controller

from support.alluxio_scene import dataset_crd, java_options, runtime
from support.claim_tools import install_crds

needs_fluid = pytest.mark.skipif(
    "FLUID_SOURCE" not in os.environ, reason="$FLUID_SOURCE does not name a checkout of Fluid"
)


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


@needs_fluid
def test_fluids_samples_are_accepted(scene, with_datasets):
    samples = list(alluxio_fluid.samples(Path(os.environ["FLUID_SOURCE"])))
    assert len(samples) >= 10
    for number, objects in enumerate(samples):
        for obj in objects:
            obj["metadata"] = {"name": f"sample{number}"}
            if obj["kind"] == "AlluxioRuntime":
                obj["apiVersion"] = "nodesteward.dev/v1alpha1"
        scene.create(*objects)
    for number in range(len(samples)):
        scene.rendered(f"sample{number}")
        assert scene.ignored(f"sample{number}") <= {
            "spec.fuse",
            "dataset.spec.accessModes",
            "dataset.spec.mounts[0].name",
        }


@needs_fluid
@pytest.mark.parametrize(("masters", "host_network"), [(1, False), (3, False), (1, True)])
def test_our_pods_agree_with_fluids_chart(scene, masters, host_network):
    spec, values = alluxio_fluid.case(Path(os.environ["FLUID_SOURCE"]), scene.namespace, masters, host_network)
    scene.create(runtime(**spec))
    config, master, worker = scene.rendered()
    theirs = alluxio_fluid.render(Path(os.environ["FLUID_SOURCE"]), values)

    for ours, name in ((master, "lake-master"), (worker, "lake-worker")):
        pod = theirs["StatefulSet", name]["spec"]["template"]["spec"]
        assert alluxio_fluid.essence(ours["spec"]) == alluxio_fluid.essence(pod)
    for variable, text in config.items():
        assert java_options(text) == alluxio_fluid.expected_options(
            theirs["ConfigMap", "lake-config"]["data"][variable]
        )
    for number in range(masters):
        ours, service = (
            scene.get("services", f"lake-master-{number}")["spec"],
            theirs["Service", f"lake-master-{number}"]["spec"],
        )
        assert ours["selector"] == service["selector"]
        assert {port["name"]: port["port"] for port in ours["ports"]} == {
            port["name"]: port["port"] for port in service["ports"]
        }
