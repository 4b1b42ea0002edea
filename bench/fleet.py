"""Runs a fleet of agents on staged hosts against the real API server. docs/reference/performance.md has the method."""

import argparse
import os

from harness import figure, print_table, probe, running_cluster, save_figures

ROWS = {
    "idleCpuMs": "API server's CPU with no client, ms a minute",
    "kubeletsCpuMs": "Added by the kubelets' Leases and statuses",
    "agentsCpuMs": "Added by the settled agents",
    "cpuRatio": "  ratio",
    "writes": "Writes of one agent in five minutes, beside its heartbeat",
    "heartbeats": "Heartbeats of one agent in five minutes",
    "connections": "Connections of one agent to the API server",
    "proxyConnections": "Connections of the controller, for all agents' pods",
    "watches": "Watches of one agent, including that of its pods",
    "reconnectSeconds": "All connections cut: seconds until every watch is back",
    "reconnectCpuSeconds": "  the API server's CPU seconds",
    "restartSeconds": "API server restarted: seconds until every watch is back",
    "restartCpuSeconds": "  the API server's CPU seconds, after its own start",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1000, help="how many (default 1000, which needs 6 GB)")
    parser.add_argument("--minutes", type=int, default=10, help="for the settled agents (default 10, one report each)")
    arguments = parser.parse_args()
    if arguments.agents < 1 or arguments.minutes < 1:
        parser.error("--agents and --minutes must be at least 1")

    os.environ["CLUSTER_API_ONLY"] = "1"
    with running_cluster(0):
        figures = probe("fleet_probe.py", arguments.agents, arguments.minutes)
    figures["cpuRatio"] = figures["agentsCpuMs"] / figures["kubeletsCpuMs"]
    print_table([[title, figure(figures[key])] for key, title in ROWS.items()])
    save_figures("fleet", figures)


if __name__ == "__main__":
    main()
