"""The part of fleet.py that runs beside the API server. Prints its figures as JSON."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from agent_pods import RECLAIMED_CPU
from api_client import Api, wait_until
from claims_probe import add_network_crd, add_profile
from fleet_agents import ACCOUNT, add_account, start_agents
from fleet_kubelets import Kubelets
from generated_objects import Node, node_object
from harness import BINARY
from processes import running
from scale_cluster import NODES, ApiServer

WATCHED = "nodes|pods|claimprofiles|resourceslices|nodereports"
PROXY = ["--namespace", "default", "--pod-proxy", ACCOUNT, "--pod-proxy-listen", "127.0.0.1:0", "--pod-proxy-reclaim"]
SETTLING_SECONDS = 90


def note(step: str) -> None:
    print(time.strftime("%X"), step, file=sys.stderr)


def cpu_ms_a_minute(server: ApiServer, work: Callable[[], object]) -> float:
    started, before = time.monotonic(), server.process.cpu_seconds()
    work()
    return 60_000 * (server.process.cpu_seconds() - before) / (time.monotonic() - started)


def count_watches() -> float:
    return Api().metrics().total("apiserver_longrunning_requests", verb="WATCH", resource=WATCHED)


def count_writes(resource: str) -> float:
    return Api().metrics().total("apiserver_request_total", verb="POST|PUT|PATCH|APPLY|DELETE", resource=resource)


def sockets_to_server(*flags: str) -> list[str]:
    """In the cluster's own network namespace."""
    server = subprocess.check_output(["kubectl", "config", "view", "-o", "jsonpath={..server}"], text=True)
    command = ["ss", "--tcp", "--no-header", *flags, "state", "established", "dport", server.rpartition(":")[2]]
    return subprocess.check_output(command, text=True).splitlines()


def time_return(server: ApiServer, watches: float) -> tuple[float, float]:
    started, before = time.monotonic(), server.process.cpu_seconds()
    wait_until("every watch", lambda: count_watches() >= watches, 1)
    return time.monotonic() - started, server.process.cpu_seconds() - before


def main() -> None:
    count, minutes = map(int, sys.argv[1:])
    Path("/proc/self/oom_score_adj").write_text("1000")
    nodes = [Node(index) for index in range(count)]
    figures: dict[str, float] = {}
    with ApiServer() as server, tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        server.start()
        api = Api()
        for node in nodes:
            api.create(NODES, node_object(node))
        add_account(api)
        add_network_crd(api)
        add_profile(api, 0, 4)
        kubelets = Kubelets(api, nodes)
        controller = stack.enter_context(
            running([BINARY, "controller", "--listen", "none", *PROXY, "--log-level", "warn"])
        )
        kubelets.run_round()
        note("kubelets")
        with_kubelets = cpu_ms_a_minute(server, kubelets.run_minute)
        note("idle")
        idle = figures["idleCpuMs"] = cpu_ms_a_minute(server, lambda: time.sleep(60))
        figures["kubeletsCpuMs"] = with_kubelets - idle

        def connections() -> tuple[int, int]:
            lines = [line for line in sockets_to_server("--processes") if '"nodesteward"' in line]
            of_controller = sum(f"pid={controller.pid}," in line for line in lines)
            return len(lines) - of_controller, of_controller

        note("agents")
        other_watches, (_, own_connections) = count_watches(), connections()
        start_agents(Api(), nodes, Path(folder), stack)
        time.sleep(SETTLING_SECONDS)
        offers = sum(each["status"]["capacity"].get(RECLAIMED_CPU, "0") != "0" for each in Api().get(NODES)["items"])
        if offers != count:
            raise RuntimeError(f"only {offers} agents advertise:\n{(Path(folder) / 'agents.log').read_text()[-2000:]}")
        note("settled")
        kinds = {"heartbeats": "nodeheartbeats", "writes": '(?!(leases|nodeheartbeats|tokenreviews)")[a-z]+'}
        before = {key: count_writes(resource) for key, resource in kinds.items()}
        figures["agentsCpuMs"] = cpu_ms_a_minute(server, lambda: time.sleep(60 * minutes)) - idle
        figures |= {key: (count_writes(kind) - before[key]) * 5 / minutes / count for key, kind in kinds.items()}
        watches = count_watches()
        of_agents, of_controller = connections()
        figures |= {"watches": (watches - other_watches) / count, "connections": of_agents / count}
        figures["proxyConnections"] = of_controller - own_connections

        note("reconnection")
        # A few watches are always between two requests.
        enough = other_watches + 0.995 * (watches - other_watches)
        sockets_to_server("--kill")
        wait_until("the watches to end", lambda: count_watches() < enough, 0)
        figures["reconnectSeconds"], figures["reconnectCpuSeconds"] = time_return(server, enough)
        note("restart")
        server.stop()
        server.start()
        figures["restartSeconds"], figures["restartCpuSeconds"] = time_return(server, enough)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
