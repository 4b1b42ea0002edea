"""One virtual machine and one real API server for the file's tests, each of which gets a new node."""

import contextlib
import platform

import pytest
from guest import running_guest
from guest_node import GuestNode
from plane import running_control_plane


@pytest.fixture(scope="module")
def plane():
    if platform.machine() != "x86_64":
        pytest.skip("scripts/vm is set up for x86-64 only")
    with running_control_plane() as running:
        running.install_crds()
        yield running


@pytest.fixture(scope="module")
def guest(plane):
    with running_guest(plane.api.port) as running:
        yield running


@pytest.fixture
def driver():
    return "systemd"


@pytest.fixture
def node(plane, guest, driver):
    with contextlib.ExitStack() as cleanup:
        yield GuestNode(plane, guest, driver, cleanup)
