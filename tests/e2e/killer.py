"""A controller that gets `kill -9` after each write that changes something, before it has the answer."""

import json
import threading

from api_front import status_object
from cache_tools import is_write
from plane import LEASES, ApiError, Controller


class Killer:
    def __init__(self, plane, front, folder):
        self.api, self.front, self.folder = plane.api, front, folder
        self.last_writes = []  # One for each controller that has been killed.
        self.lock = threading.Lock()
        self.start()
        front.when(is_write, self.write)

    def start(self):
        self.controller = Controller(self.front.kubeconfig, self.folder / f"killed{len(self.last_writes)}.log")

    def kill(self):
        self.controller.kill()
        self.front.cut_all()
        # Or the next would wait for it to run out.
        self.api.delete(LEASES.format("default"))

    def write(self, exchange):
        asked = exchange.asked
        with self.lock:
            if exchange.muted:  # Its sender was killed while it waited.
                return
            try:
                before = None if asked.method == "POST" else self.api.get(asked.path)["metadata"]["resourceVersion"]
                after = self.api.request(
                    asked.method, asked.target, json.loads(asked.body), asked.headers["Content-Type"]
                )
            except ApiError as error:
                exchange.reply(error.status, status_object(error.status, message=str(error)))
                return
            if after["metadata"].get("resourceVersion") == before:
                exchange.reply(200, after)
                return
            self.kill()
            self.last_writes.append(f"{asked.method} {asked.path}")
            self.start()

    def close(self):
        with self.lock:
            self.kill()
