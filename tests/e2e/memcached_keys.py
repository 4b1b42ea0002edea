"""A memcached client to run inside a node, as `store` or `fetch`. It reads and prints JSON, keyed by address.

As `write` it stores a key for each line `ADDRESS KEY`, and says whether that was acknowledged.
"""

import json
import socket
import sys


def talk(address, lines):
    with socket.create_connection((address, 11211), timeout=30) as server:
        server.sendall("".join(f"{line}\r\n" for line in [*lines, "quit"]).encode())
        return server.makefile().read().splitlines()


def store(address, items):
    replies = talk(address, [f"set {key} 0 0 {len(value)}\r\n{value}" for key, value in items.items()])
    assert replies == ["STORED"] * len(items), replies


def fetch(address, keys):
    *lines, end = talk(address, ["get " + " ".join(keys)])
    assert end == "END", end
    return {head.split()[1]: value for head, value in zip(lines[::2], lines[1::2], strict=True)}


def write():
    for address, key in map(str.split, sys.stdin):
        try:
            store(address, {key: key})
            print("stored", flush=True)
        except (OSError, AssertionError):
            print("failed", flush=True)


if __name__ == "__main__" and sys.argv[1] == "write":
    write()
elif __name__ == "__main__":
    action = {"store": store, "fetch": fetch}[sys.argv[1]]
    json.dump({address: action(address, given) for address, given in json.load(sys.stdin).items()}, sys.stdout)
