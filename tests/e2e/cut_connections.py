"""Shuts down the connections that a process accepted on a Unix socket, and prints how many. Arguments: PID PATH."""

import ctypes
import os
import socket
import sys
from pathlib import Path

PIDFD_GETFD = 438

pid, path = int(sys.argv[1]), sys.argv[2]
process = os.pidfd_open(pid)
cut = 0
for entry in Path(f"/proc/{pid}/fd").iterdir():
    if os.readlink(entry).startswith("socket:"):
        with socket.socket(fileno=ctypes.CDLL(None).syscall(PIDFD_GETFD, process, int(entry.name), 0)) as copy:
            if copy.getsockname() == path and not copy.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                copy.shutdown(socket.SHUT_RDWR)
                cut += 1
print(cut)
