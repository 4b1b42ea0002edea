"""A small client for scripts that `scripts/cluster run` starts beside the API server."""

import base64
import http.client
import json
import ssl
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any

Object = dict[str, Any]
TIMEOUT = 120


class Api:
    """Keeps one connection for each thread."""

    def __init__(self) -> None:
        config = json.loads(subprocess.check_output(["kubectl", "config", "view", "--raw", "--output", "json"]))
        cluster = config["clusters"][0]["cluster"]
        self._address = cluster["server"].removeprefix("https://")
        self._tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self._token = config["users"][0]["user"]["token"]
        self._local = threading.local()

    def _send(self, method: str, path: str, body: Object | None, content_type: str) -> http.client.HTTPResponse:
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPSConnection(self._address, context=self._tls)
        connection: http.client.HTTPSConnection = self._local.connection
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = connection.getresponse()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {response.read().decode()}")
        return response

    def create(self, path: str, body: Object) -> None:
        self._send("POST", path, body, "application/json").read()

    def apply(self, path: str, body: Object) -> None:
        self._send("PATCH", f"{path}?fieldManager=bench", body, "application/apply-patch+yaml").read()

    def watch(self, path: str) -> http.client.HTTPResponse:
        """Takes up the calling thread's connection."""
        return self._send("GET", f"{path}?watch=1", None, "application/json")


class Watch:
    """Records when each version of each object in a collection arrived."""

    def __init__(self, api: Api, path: str) -> None:
        self._versions: dict[str, list[tuple[float, Object]]] = {}
        self._changed = threading.Condition()
        threading.Thread(target=self._read, args=(api, path), daemon=True).start()

    def _read(self, api: Api, path: str) -> None:
        for line in api.watch(path):
            arrived = time.monotonic()
            item = json.loads(line)["object"]
            with self._changed:
                self._versions.setdefault(item["metadata"]["name"], []).append((arrived, item))
                self._changed.notify_all()

    def first(self, name: str, test: Callable[[Object], bool], after: float = 0) -> tuple[float, Object]:
        """Waits for the first version of `name` that arrived after that time and passes the test."""

        def find() -> tuple[float, Object] | None:
            return next(((at, item) for at, item in self._versions.get(name, []) if at > after and test(item)), None)

        with self._changed:
            if found := self._changed.wait_for(find, TIMEOUT):
                return found
        raise TimeoutError(f"waited {TIMEOUT} s for {name} to pass {test.__name__}")
