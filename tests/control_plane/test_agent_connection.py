"""An agent's requests share one HTTP/2 connection to the real API server, and it notices when that one is dead."""

import contextlib
import socket
import threading

import pytest

from support import socket_relay
from support.api_faults import resource_of
from support.api_proxy import api_proxy_for
from support.control_plane import Agent
from support.harness import wait_for
from support.reclaim_tools import CPU, GI, batch_pod
from support.staged_node import staged_nodes


class Wire:
    """A TCP proxy, which can keep its connections alive with nothing behind them."""

    def __init__(self, port):
        self.port, self.connections, self.dead = port, [], set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self.accept_all, daemon=True).start()

    def accept_all(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port))
                self.connections.append((near, far))
                threading.Thread(target=socket_relay.copy, args=(near, far), daemon=True).start()
                threading.Thread(target=self.pass_answers, args=(near, far), daemon=True).start()

    def pass_answers(self, near, far):
        with contextlib.suppress(OSError):
            while data := far.recv(65536):
                if near not in self.dead:
                    near.sendall(data)

    def swallow_answers(self):
        self.dead |= {near for near, _ in self.connections}

    def cut(self):
        for near, _ in list(self.connections):
            with contextlib.suppress(OSError):
                near.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.cut()
        for end in (self.listener, *(end for pair in self.connections for end in pair)):
            end.close()


@pytest.fixture
def wire(control_plane):
    with contextlib.closing(Wire(control_plane.api.port)) as wire:
        yield wire


@pytest.fixture
def kubeconfig(control_plane, wire, tmp_path):
    server = f"https://127.0.0.1:{wire.listener.getsockname()[1]}"
    return control_plane.write_kubeconfig(tmp_path / "kubeconfig", {"server": server})


@pytest.fixture
def node(control_plane, crds, kubeconfig):
    with staged_nodes(control_plane) as add:
        node = add()
        node.start_agent(kubeconfig=kubeconfig)
        node.wait_for("an offer", lambda: node.published(CPU))
        yield node


def see_a_new_pod(node, name, cores_by_then):
    node.run_pod(batch_pod(name, 1000, GI))
    node.wait_for_sums("the pod in a report", lambda sums: sums["requested"] == cores_by_then)


def test_watches_and_writes_share_one_connection_also_after_it_was_cut(node, wire):
    see_a_new_pod(node, "first", 1)
    assert len(wire.connections) == 1
    wire.cut()
    see_a_new_pod(node, "second", 2)
    assert len(wire.connections) == 2


def test_an_agent_with_all_jobs_watches_four_kinds(control_plane, crds):
    with api_proxy_for(control_plane) as api_proxy, staged_nodes(control_plane) as add:
        node = add()
        devices = ["--domain", "example.com", "--device", '{"name": "npu", "count": 1, "api": "dra"}']
        node.configure()
        flags = [*devices, *node.agent_flags()]
        node.agent = Agent(api_proxy.kubeconfig, node.folder / "agent.log", flags)
        node.cleanup.callback(node.agent.kill)
        node.wait_for("an offer", lambda: node.published(CPU))

        def watched():
            return sorted(resource_of(stream.asked) for stream in api_proxy.streams if not stream.muted)

        wait_for("the watches", lambda: len(watched()) >= 4)
        node.wait_for_reports(2)
        assert watched() == ["claimprofiles", "nodes", "pods", "resourceslices"]


def test_a_write_without_a_response_replaces_the_connection(node, wire):
    wire.swallow_answers()
    node.agent.wait_for_log("cannot list or watch .*to cancel a write that had no response")
    see_a_new_pod(node, "later", 1)
    assert len(wire.connections) == 2


def test_a_ping_finds_a_dead_connection_while_nothing_is_written(control_plane, crds, kubeconfig, wire, tmp_path):
    with staged_nodes(control_plane) as add:
        node = add()
        flags = ["--no-dra", "--node-name", node.name, "--host-root", node.host.root, "--report-interval", "10m"]
        agent = Agent(kubeconfig, tmp_path / "agent.log", flags)
        node.cleanup.callback(agent.kill)
        agent.wait_for_log("wrote the NodeReport")
        wire.swallow_answers()
        assert "did not answer a ping" in agent.wait_for_log("cannot list or watch .*", 90)[0]
        wait_for("a new connection", lambda: len(wire.connections) > 1)
