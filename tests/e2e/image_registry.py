"""A registry on loopback, run inside a node. Each NAME.json in its folder is the ENV of an image of layer.tar."""

import hashlib
import json
import platform
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MEDIA = "application/vnd.oci.image"


class Registry(BaseHTTPRequestHandler):
    folder: Path
    blobs: dict[str, bytes]

    def add(self, kind, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        self.blobs[digest] = content
        return {"mediaType": f"{MEDIA}.{kind}", "digest": digest, "size": len(content)}

    def add_image(self, name):
        layer = self.add("layer.v1.tar", (self.folder / "layer.tar").read_bytes())
        config = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "os": "linux",
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
            "config": {"Env": json.loads((self.folder / f"{name}.json").read_text())},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{MEDIA}.manifest.v1+json",
            "config": self.add("config.v1+json", json.dumps(config).encode()),
            "layers": [layer],
        }
        return self.add("manifest.v1+json", json.dumps(manifest).encode())["digest"]

    def do_HEAD(self):
        _, _, name, kind, reference = self.path.partition("?")[0].split("/")
        digest = reference if reference in self.blobs else self.add_image(name)
        self.send_response(200)
        self.send_header("Content-Type", f"{MEDIA}.manifest.v1+json" if kind == "manifests" else "text/plain")
        self.send_header("Content-Length", str(len(self.blobs[digest])))
        self.send_header("Docker-Content-Digest", digest)
        self.end_headers()
        return self.blobs[digest]

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


if __name__ == "__main__":
    Registry.folder, Registry.blobs = Path(sys.argv[1]), {}
    server = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
    (Registry.folder / "port").write_text(str(server.server_port))
    server.serve_forever()
