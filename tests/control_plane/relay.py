"""Copies bytes between sockets. As a program it joins a Unix socket to the API server. Arguments: PATH HOST PORT."""

import contextlib
import os
import socket
import sys
import threading


def copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    for end in (source, sink):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def join(accepted, connect):
    with contextlib.suppress(OSError), accepted, connect() as onward:
        for end in (accepted, onward):
            if end.family != socket.AF_UNIX:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=copy, args=(onward, accepted), daemon=True).start()
        copy(accepted, onward)


def serve(listener, connect):
    """Relays in the background until the listener is shut down."""

    def accept_all():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=join, args=(listener.accept()[0], connect), daemon=True).start()

    threading.Thread(target=accept_all, daemon=True).start()


if __name__ == "__main__":
    path, host, port = sys.argv[1:]
    unix = socket.socket(socket.AF_UNIX)
    unix.bind(path)
    os.chmod(path, 0o666)
    unix.listen(128)
    serve(unix, lambda: socket.create_connection((host, int(port))))
    print("listening", flush=True)
    sys.stdin.read()
