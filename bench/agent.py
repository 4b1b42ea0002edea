"""Runs the agent with all its jobs on a real node with 110 pods. docs/reference/performance.md has the method."""

import argparse
import contextlib
import statistics
from pathlib import Path
from typing import Any

from claims import add_links
from harness import (
    print_table,
    probe,
    ratio,
    running_cluster,
    save_figures,
    spread,
    use_kubelet_defaults,
    visible_to_nodes,
)

FLEET = 5000
WRITES = {"all": "all writes, with heartbeats", "report": "NodeReports", "offer": "changes of the offer"}


def measure(peer: Path | None, settled: int, loaded: int) -> dict[str, Any]:
    with running_cluster(1), visible_to_nodes(peer) if peer else contextlib.nullcontext("") as copy:
        use_kubelet_defaults("node1")
        add_links("node1", fits=True)
        results: dict[str, Any] = probe("agent_probe.py", copy, settled, loaded)
        return results


def print_footprint(samples: dict[str, list[float]]) -> None:
    rows = [["Settled, median (range)", "nodesteward", "Peer", "Ratio", "The peer is"]]
    for title, key, peer in (
        ("Resident memory, MB", "resident_mb", "generic-device-plugin"),
        ("  of which not file-backed, MB", "private_mb", "generic-device-plugin"),
        ("CPU, ms a minute", "cpu_ms", "kubelet"),
    ):
        ours, theirs = samples[f"agent {key}"], samples.get(f"{peer} {key}")
        rows.append([title, spread(ours), *([spread(theirs), ratio(ours, theirs), peer] if theirs else [])])
    print_table(rows)


def print_costs(results: dict[str, Any]) -> None:
    rows = [["Cost to the API server", "One agent", f"{FLEET} agents"]]
    for phase in ("settled", "loaded"):
        for kind, title in WRITES.items():
            rate = statistics.mean(results[phase][f"{kind}_writes"])
            rows.append([f"{phase.title()}: {title}", f"{rate:.2f} a minute", f"{rate * FLEET / 60:.0f} a second"])
    rows.append(["Connections", str(results["connections"]), str(results["connections"] * FLEET)])
    for resource, count in results["watches"].items():
        rows.append([f"Watches of {resource}", f"{count:.0f}", f"{count * FLEET:.0f}"])
    for resource, size in results["stored_bytes"].items():
        rows.append([f"Stored {resource}", f"{size / 1e3:.1f} KB", f"{size * FLEET / 1e6:.0f} MB"])
    print_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path, nargs="?", help="the generic-device-plugin binary")
    parser.add_argument("--settled", type=int, default=3, help="minutes with the pods at rest (default 3)")
    parser.add_argument("--loaded", type=int, default=3, help="minutes under a load that comes and goes (default 3)")
    arguments = parser.parse_args()
    if arguments.peer and not arguments.peer.is_file():
        parser.error(f"{arguments.peer} is not a file")
    if arguments.settled < 1 or arguments.loaded < 1:
        parser.error("--settled and --loaded must be at least 1")

    results = measure(arguments.peer, arguments.settled, arguments.loaded)
    print_footprint(results["settled"])
    print()
    print_costs(results)
    figures = {"connections": results["connections"], "watches": results["watches"]["all kinds"]}
    if arguments.peer:
        ours, theirs = (results["settled"][f"{name} resident_mb"] for name in ("agent", "generic-device-plugin"))
        figures["memoryRatio"] = statistics.median(ours) / statistics.median(theirs)
    save_figures("agent", figures)


if __name__ == "__main__":
    main()
