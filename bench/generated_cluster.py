"""Lays out a cluster of any size, and writes it as `kubectl get -o json` or `-o yaml` would.

Usage: python3 bench/generated_cluster.py NODES >FILE

It is made of blocks of 100 nodes and 3,000 pods, so a small cluster is the start of a larger one. Three nodes in ten
are idle, with 9 pods; the others have 39. Every block has Deployments of its own, and the same three DaemonSets.
"""

import argparse
import itertools
import json
import random
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import BinaryIO

import yaml  # type: ignore[import]
from generated_objects import (
    DAEMON_SETS,
    SIZES,
    Node,
    Object,
    Pod,
    Shape,
    cordon_policy,
    node_object,
    pending_pod,
    pod_object,
    report_object,
)

BLOCK = 100
PODS_PER_NODE = 30
DEPLOYED_ON_IDLE, DEPLOYED_ON_BUSY = 6, 36
REPLICAS = (2, 3, 3, 5, 10, 10, 20, 60)
RULES = {"none": 60, "anti-affinity": 15, "spread": 15, "node-affinity": 10}
PENDING_POD = "too-large"


def nodes(start: int, stop: int) -> list[Node]:
    return [Node(index) for index in range(start, stop)]


def block_pods(block: int) -> Iterator[Pod]:
    members = nodes(block * BLOCK, (block + 1) * BLOCK)
    numbers = itertools.count(block * BLOCK * PODS_PER_NODE)
    places: list[tuple[float, Node]] = []
    for position, node in enumerate(members):
        for daemon in range(DAEMON_SETS):
            yield Pod(next(numbers), Shape("daemon", 0), daemon, node)
        room = DEPLOYED_ON_IDLE if node.is_idle else DEPLOYED_ON_BUSY
        places += [((slot + position / BLOCK) / room, node) for slot in range(room)]

    # In this order a node comes up once in 75 places at most, so no two replicas share one.
    queue = (node for _, node in sorted(places, key=lambda place: place[0]))
    dice = random.Random(block)
    for workload in itertools.count(DAEMON_SETS + block * 1000):
        shape = Shape(dice.choices(list(RULES), list(RULES.values()))[0], dice.randrange(len(SIZES)))
        hosts = list(itertools.islice(queue, dice.choice(REPLICAS)))
        if not hosts:
            return
        yield from (Pod(next(numbers), shape, workload, node) for node in hosts)


def pods(start: int, stop: int) -> Iterator[Pod]:
    """The pods of the nodes from `start` to `stop`, which are multiples of BLOCK."""
    for block in range(start // BLOCK, stop // BLOCK):
        yield from block_pods(block)


class Stencil:
    """Copies an encoded object with other names in it. They keep their lengths, so protobuf stays valid too."""

    def __init__(self, encoded: bytes, words: Sequence[str]) -> None:
        self._lengths = [len(word) for word in words]
        positions = {word.encode(): position for position, word in enumerate(words)}
        longest_first = sorted(positions, key=len, reverse=True)
        self._parts: list[bytes] = re.split(b"(" + b"|".join(map(re.escape, longest_first)) + b")", encoded)
        self._holes = [positions[word] for word in self._parts[1::2]]

    def fill(self, words: Sequence[str]) -> bytes:
        if [len(word) for word in words] != self._lengths:
            raise ValueError(f"{words} do not have the lengths {self._lengths}")
        parts = self._parts.copy()
        parts[1::2] = [words[hole].encode() for hole in self._holes]
        return b"".join(parts)


def as_list_item(item: Object) -> bytes:
    return textwrap.indent(json.dumps(item, indent=4, sort_keys=True), " " * 8).encode()


def as_yaml_item(item: Object) -> bytes:
    return str(yaml.safe_dump([item], width=sys.maxsize)).encode()


def pod_items(members: Iterable[Pod], encode: Callable[[Object], bytes]) -> Iterator[bytes]:
    stencils: dict[Shape, Stencil] = {}
    for pod in members:
        if pod.shape not in stencils:
            stencils[pod.shape] = Stencil(encode(pod_object(pod)), pod.words())
        yield stencils[pod.shape].fill(pod.words())


def all_items(size: int, encode: Callable[[Object], bytes]) -> Iterator[bytes]:
    return itertools.chain(
        (encode(node_object(node)) for node in nodes(0, size)),
        pod_items(pods(0, size), encode),
        [encode(pending_pod(PENDING_POD, cpu="20"))],
        (encode(report_object(node)) for node in nodes(0, size)),
        [encode(cordon_policy())],
    )


def write_yaml_dump(size: int, output: BinaryIO) -> None:
    output.write(b"apiVersion: v1\nitems:\n")
    output.writelines(all_items(size, as_yaml_item))
    output.write(b'kind: List\nmetadata:\n  resourceVersion: ""\n')


def write_dump(size: int, output: BinaryIO) -> None:
    output.write(b'{\n    "apiVersion": "v1",\n    "items": [\n')
    for index, item in enumerate(all_items(size, as_list_item)):
        output.write(b",\n" + item if index else item)
    output.write(b'\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n')


def cluster_size(text: str) -> int:
    size = int(text)
    if size % BLOCK or not BLOCK <= size <= 100 * BLOCK:
        raise argparse.ArgumentTypeError(f"must be a multiple of {BLOCK}, up to {100 * BLOCK}")
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", type=cluster_size, help=f"a multiple of {BLOCK}")
    write_dump(parser.parse_args().nodes, sys.stdout.buffer)


if __name__ == "__main__":
    main()
