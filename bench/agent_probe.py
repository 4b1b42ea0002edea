"""The part of agent.py that runs beside the API server. Prints its samples as JSON."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator

import etcd
from agent_pods import DOMAIN, RECLAIMED_CPU, RECLAIMED_MEMORY, WITH_DEVICE, check_all_run, fill_node, start_load
from api_client import Api, Metrics, Object, Watch, wait_until
from harness import BINARY, CLUSTER, Samples, cluster
from processes import Process, cluster_process, running
from scale_cluster import NODES, REPORTS

NODE = "node1"
PORTS = {"agent": 18080, "generic-device-plugin": 18081}
DEVICES = {"name": "gpu", "groups": [{"paths": [{"path": "/dev/bench_*"}]}]}
SCRAPES_A_MINUTE = 2
LONGEST_SETTLING_SECONDS = 1200
WATCHED = ("nodes", "pods", "claimprofiles", "resourceslices", "resourceclaims", "nodereports")
STORED = {
    "NodeReport": "nodesteward.dev/nodereports/",
    "NodeHeartbeat": "nodesteward.dev/nodeheartbeats/",
    "ResourceSlices": "resourceslices/",
}


@contextlib.contextmanager
def on_node(program: str, *flags: object) -> Iterator[Process]:
    with running([CLUSTER, "on", NODE, program, *flags]) as wrapper:
        name = os.path.basename(program)
        wait_until(f"{name} to start", lambda: wrapper.descendant(name), 0.1)
        process = wrapper.descendant(name)
        assert process
        yield process


def plugin_flags(name: str, domain: str) -> list[str]:
    return ["--domain", domain, "--device", json.dumps(DEVICES), "--listen", f":{PORTS[name]}", "--log-level", "warn"]


def offer_on_node(node: Object) -> object:
    return [node["status"]["capacity"].get(resource) for resource in (RECLAIMED_CPU, RECLAIMED_MEMORY)]


class Observer:
    def __init__(self, processes: dict[str, Process]) -> None:
        api = Api()
        self._processes = processes
        self._nodes, self._reports = Watch(api, NODES), Watch(api, REPORTS)
        addresses = api.get(f"{NODES}/{NODE}")["status"]["addresses"]
        self._address = next(each["address"] for each in addresses if each["type"] == "InternalIP")

    def _scrape(self) -> Metrics:
        """Returns the agent's."""
        scrapes = {name: Metrics.of(f"{self._address}:{PORTS[name]}") for name in PORTS if name in self._processes}
        return scrapes["agent"]

    def _count_writes(self, metrics: Metrics) -> dict[str, float]:
        offers = map(offer_on_node, self._nodes.versions(NODE))
        return {
            "all_writes": metrics.own_writes(),
            "report_writes": len(self._reports.versions(NODE)),
            "offer_writes": sum(before != after for before, after in itertools.pairwise(offers)),
        }

    def observe(self, minutes: int) -> Samples:
        samples: Samples = defaultdict(list)
        metrics = self._scrape()
        for _ in range(minutes):
            cpu = {name: process.cpu_seconds() for name, process in self._processes.items()}
            writes = self._count_writes(metrics)
            for _ in range(SCRAPES_A_MINUTE):
                time.sleep(60 / SCRAPES_A_MINUTE)
                metrics = self._scrape()
                for name, process in self._processes.items():
                    samples[f"{name} resident_mb"].append(process.resident_mb())
                    samples[f"{name} private_mb"].append(process.private_mb())
            for name, process in self._processes.items():
                samples[f"{name} cpu_ms"].append((process.cpu_seconds() - cpu[name]) * 1000)
            for kind, count in self._count_writes(metrics).items():
                samples[kind].append(count - writes[kind])
        check_all_run()
        return samples


def millicores(quantity: str) -> int:
    return int(quantity[:-1]) if quantity.endswith("m") else 1000 * int(quantity)


def has_recovered() -> bool:
    """Starting the pods fills the node's CPUs, so the offer falls to zero. It then rises only step by step."""
    cpu = Api().get(f"{REPORTS}/{NODE}")["status"]["reclaim"]["cpu"]
    terms = {term["name"]: millicores(term["amount"]) for term in cpu["terms"]}
    return not {"newPods", "rising"} & terms.keys() and terms.get("margin", 0) < millicores(cpu["capacity"]) / 4


def open_watches() -> dict[str, float]:
    metrics = Api().metrics()
    counts = {name: metrics.total("apiserver_longrunning_requests", verb="WATCH", resource=name) for name in WATCHED}
    return {**counts, "all kinds": metrics.total("apiserver_longrunning_requests", verb="WATCH")}


def main() -> None:
    peer, settled, loaded = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    for index in range(WITH_DEVICE):
        cluster("on", NODE, "mknod", f"/dev/bench_{index}", "c", 1, 3)
    results: Object = {}
    with contextlib.ExitStack() as others:
        others.enter_context(running([BINARY, "controller", "--listen", "none", "--log-level", "warn"]))
        processes = {"kubelet": cluster_process("kubelet", NODE)}
        if peer:
            flags = plugin_flags("generic-device-plugin", "peer.example")
            processes["generic-device-plugin"] = others.enter_context(on_node(peer, *flags))
        with on_node(str(BINARY), "agent", "--reclaim", *plugin_flags("agent", DOMAIN)) as processes["agent"]:
            fill_node()
            observer = Observer(processes)
            wait_until("the offer to recover", has_recovered, 10, LONGEST_SETTLING_SECONDS)
            results["settled"] = observer.observe(settled)
            results["stored_bytes"] = {name: sum(map(len, etcd.read_all(key))) for name, key in STORED.items()}
            start_load()
            results["loaded"] = observer.observe(loaded)
            before = open_watches()
            sockets = [str(CLUSTER), "on", NODE, "ss", "--tcp", "--processes", "--no-header", "state", "established"]
            results["connections"] = subprocess.check_output(sockets, text=True).count('"nodesteward"')
        wait_until("the agent to end", lambda: not os.path.exists(f"/proc/{processes['agent'].pid}"))
        time.sleep(1)
        after = open_watches()
    results["watches"] = {name: before[name] - after[name] for name in before if before[name] != after[name]}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
