"""Times how soon the controller reopens a node for a pod, on the real API server and scheduler with no kubelets."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLUSTER = ROOT / "scripts" / "cluster"

Samples = dict[str, list[float]]

ROWS = (
    ("marked_ms", "Scheduler: pod created to marked unschedulable, ms"),
    ("reopened_ms", "nodesteward: marked to node reopened, ms"),
    ("bound_ms", "Both: marked to pod bound, ms"),
)


def measure(nodes: int, pods: int, samples: int) -> Samples:
    subprocess.run([CLUSTER, "up", "0"], check=True, stdout=sys.stderr)
    try:
        crds = ROOT / "deploy" / "chart" / "files" / "crds"
        for verb in (["apply", "--server-side"], ["wait", "--for=condition=Established"]):
            subprocess.run([CLUSTER, "run", "kubectl", *verb, "--filename", crds], check=True, stdout=sys.stderr)
        # The probe runs as root: -B keeps its bytecode out of the checkout.
        probe = [sys.executable, "-B", ROOT / "bench" / "reopen_probe.py", ROOT / "build" / "nodesteward"]
        command = [str(word) for word in (CLUSTER, "run", *probe, nodes, pods, samples)]
        results: Samples = json.loads(subprocess.check_output(command))
        return results
    finally:
        subprocess.run([CLUSTER, "down"], check=False, stdout=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100, help="nodes, cordoned ones included (default 100)")
    parser.add_argument("--pods", type=int, default=3000, help="pods on the open nodes (default 3000)")
    parser.add_argument("--samples", type=int, default=20, help="cordoned nodes, and pods that need one (default 20)")
    arguments = parser.parse_args()
    if not 0 < arguments.samples < arguments.nodes:
        parser.error("--samples must be at least 1, and less than --nodes")
    if arguments.pods < arguments.nodes - arguments.samples:
        parser.error("--pods must give each open node a pod, or no new pod would have to wait")

    results = measure(arguments.nodes, arguments.pods, arguments.samples)
    print(f"{arguments.nodes} nodes, {arguments.pods} pods; median (range) of {arguments.samples}")
    medians = {key: statistics.median(values) for key, values in results.items()}
    for key, title in ROWS:
        print(f"{title:54}{medians[key]:.1f} ({min(results[key]):.1f} to {max(results[key]):.1f})")
    print(f"{'Ratio, nodesteward to scheduler':54}{medians['reopened_ms'] / medians['marked_ms']:.2f}")


if __name__ == "__main__":
    main()
