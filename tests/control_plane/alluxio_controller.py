"""A controller with three nodes for AlluxioRuntimes, and a namespace for each test."""

import contextlib

from support.alluxio_scene import Scene
from support.control_plane import Controller


@contextlib.contextmanager
def running_controller(plane, folder):
    for number in range(3):
        plane.create_node(f"node{number}", {"memory": "64Gi"})
    running = Controller(plane.kubeconfig, folder / "controller.log")
    yield running
    running.stop()
    print(running.log())


@contextlib.contextmanager
def own_namespace(plane):
    made = Scene(plane)
    yield made
    made.clean_up()
