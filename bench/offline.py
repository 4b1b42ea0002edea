"""Times the commands on saved clusters of two sizes, and shows how their time and memory grow."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from generated_cluster import PENDING_POD, cluster_size, write_dump, write_yaml_dump
from generated_objects import namespace_name
from generated_traces import TRACES
from harness import BINARY, ROOT, figure, growth, print_table, ratio, save_figures, spread
from processes import time_command

REPLAN = ROOT / "build" / "tests" / "unit" / "replan"
COMMANDS = {
    "plan -f": ["plan"],
    "status -f": ["status"],
    "explain pod -f": ["explain", "pod", PENDING_POD, "-n", namespace_name(0)],
}


def measure(dumps: list[Path], rounds: int) -> list[list[str]]:
    rows = [["The dump, MB", *(spread([dump.stat().st_size / 1e6]) for dump in dumps)]]
    for title, words in COMMANDS.items():
        runs = [[time_command([BINARY, *words, "-f", dump]) for dump in dumps] for _ in range(rounds)]
        for unit in ("s", "MB"):
            small, large = ([run[size][unit] for run in runs] for size in range(2))
            rows.append([f"{title}, {unit}", spread(small), spread(large), growth(small, large)])
    return rows


def compare_plans(dump: Path) -> tuple[list[list[str]], float]:
    """Also returns the share of a plan from nothing that the dearest kind of change costs."""
    times: dict[str, list[float]] = json.loads(subprocess.check_output([REPLAN, dump]))
    whole = times.pop("from nothing")
    rows = [["A plan", "ms", "Ratio"], ["from nothing", spread(whole)]]
    rows += [[title, spread(each), ratio(each, whole)] for title, each in times.items()]
    return rows, max(statistics.median(each) for each in times.values()) / statistics.median(whole)


def compare_with_simdjson(dump: Path, rounds: int) -> float:
    program = dump.with_name("json_floor")
    subprocess.run(["g++", "-std=c++20", "-O2", ROOT / "bench/json_floor.cc", "-lsimdjson", "-o", program], check=True)
    pairs = [(time_command([BINARY, "plan", "-f", dump]), time_command([program, dump])) for _ in range(rounds)]
    ours, theirs = ([pair[side]["s"] for pair in pairs] for side in range(2))
    print_table([["plan -f, s", "simdjson, s", "Ratio"], [spread(ours), spread(theirs), ratio(ours, theirs)]])
    return statistics.median(ours) / statistics.median(theirs)


def compare_with_yaml(size: int, dump: Path, rounds: int) -> float:
    """Returns how many times as long a plan takes from the same objects in YAML."""
    dumps = [dump, dump.with_suffix(".yaml")]
    with dumps[1].open("wb") as output:
        write_yaml_dump(size, output)
        os.fsync(output)
    if len({subprocess.check_output([BINARY, "plan", "-f", each]) for each in dumps}) != 1:
        raise RuntimeError("the two dumps give different plans")
    runs = [[time_command([BINARY, "plan", "-f", each]) for each in dumps] for _ in range(rounds)]
    rows = [["plan -f", "JSON", "YAML", "Ratio"]]
    for unit in ("MB", "s"):
        of_json, of_yaml = ([run[side][unit] for run in runs] for side in range(2))
        rows.append([unit, spread(of_json), spread(of_yaml), ratio(of_yaml, of_json)])
    print_table(rows)
    return statistics.median(of_yaml) / statistics.median(of_json)


def compare_replays(folder: Path) -> float:
    """Returns the largest ratio of the peak memory to the file's size."""
    rows, ratios = [["replay", "File, MB", "Peak memory, MB", "Ratio", "Seconds"]], []
    for name, write in TRACES.items():
        with (folder / name).open("w") as output:
            write(output)
        size = (folder / name).stat().st_size / 1e6
        cost = time_command([BINARY, "replay", folder / name, "--cores", 48])
        ratios.append(cost["MB"] / size)
        rows.append([name, *map(figure, (size, cost["MB"], ratios[-1], cost["s"]))])
    print_table(rows)
    return max(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=cluster_size, nargs=2, default=[500, 5000], help="sizes (default 500 5000)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command (default 3)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    # The larger dump has 2 GB, and /tmp is often in memory.
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        dumps = [Path(folder) / f"{size}.json" for size in arguments.nodes]
        for size, dump in zip(arguments.nodes, dumps, strict=True):
            with dump.open("wb") as output:
                write_dump(size, output)
                os.fsync(output)
        heading = ["Median (range)", *(f"{size} nodes" for size in arguments.nodes), "Growth"]
        print_table([heading, *measure(dumps, arguments.rounds)])
        rows, share = compare_plans(dumps[-1])
        print_table(rows)
        to_simdjson = compare_with_simdjson(dumps[0], arguments.rounds)
        to_json = compare_with_yaml(arguments.nodes[0], dumps[0], arguments.rounds)
        to_file = compare_replays(Path(folder))
    reading = {"simdjsonRatio": to_simdjson, "yamlRatio": to_json, "replayMemoryRatio": to_file}
    save_figures("scale", {"incrementalPlanRatio": share, **reading})


if __name__ == "__main__":
    main()
