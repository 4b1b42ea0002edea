"""Runs the agent beside generic-device-plugin on one node of a real cluster. docs/performance.md has the method."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLUSTER = ROOT / "scripts" / "cluster"
PEER_COPY = ROOT / "build" / "bench" / "peer"

Samples = dict[str, list[float]]

ROWS = (
    ("resident_mb", "Resident memory, MB"),
    ("private_mb", "  of which not file-backed, MB"),
    ("idle_cpu_ms_per_minute", "CPU when idle, ms a minute"),
    ("new_device_ms", "New device to kubelet, ms"),
)


def measure(peer: Path, plugs: int, idle_seconds: int) -> dict[str, Samples]:
    # Nodes see the checkout, but not every other folder.
    PEER_COPY.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(peer, PEER_COPY)
    subprocess.run([CLUSTER, "up", "1"], check=True, stdout=sys.stderr)
    try:
        crds = ROOT / "deploy" / "chart" / "files" / "crds"
        subprocess.run([CLUSTER, "run", "kubectl", "apply", "--filename", crds], check=True, stdout=sys.stderr)
        probe = [sys.executable, ROOT / "bench" / "devices_probe.py", ROOT / "build" / "nodesteward", PEER_COPY]
        command = [str(word) for word in (CLUSTER, "on", "node1", *probe, plugs, idle_seconds)]
        results: dict[str, Samples] = json.loads(subprocess.check_output(command))
        return results
    finally:
        subprocess.run([CLUSTER, "down"], check=False, stdout=sys.stderr)
        PEER_COPY.unlink()


def summary(values: list[float]) -> str:
    spread = f" ({min(values):.1f} to {max(values):.1f})" if len(values) > 1 else ""
    return f"{statistics.median(values):.1f}{spread}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path, help="the generic-device-plugin binary")
    parser.add_argument("--plugs", type=int, default=20, help="devices to add, one at a time (default 20)")
    parser.add_argument("--idle", type=int, default=60, help="seconds of idling to measure (default 60)")
    arguments = parser.parse_args()
    if not arguments.peer.is_file():
        parser.error(f"{arguments.peer} is not a file")

    results = measure(arguments.peer, arguments.plugs, arguments.idle)
    for name, heading in (("ours", "Devices alone"), ("reporting", "With NodeReports")):
        print(f"\n{heading + ', median (range)':36}{'nodesteward':24}{'generic-device-plugin':28}ratio")
        for key, title in ROWS:
            ours, peer = results[name][key], results["peer"][key]
            ratio = statistics.median(ours) / statistics.median(peer)
            print(f"{title:36}{summary(ours):24}{summary(peer):28}{ratio:.3f}")


if __name__ == "__main__":
    main()
