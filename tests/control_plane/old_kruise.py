"""Stands in for the mutating webhook of a Kruise that is older than the cluster, and so drops fields of a pod."""

import base64
import contextlib
import http.server
import json
import ssl
import subprocess
import sys
import threading

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


class Review(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        pod = request["object"]["spec"]["template"]["spec"]
        pod.pop("hostUsers", None)
        for container in pod.get("initContainers", []):
            container.pop("restartPolicy", None)
        # As Go's encoder does with a field that it knows.
        for container in pod["containers"]:
            if container.get("tty") is False:
                del container["tty"]
        patch = json.dumps([{"op": "replace", "path": "/spec/template/spec", "value": pod}])
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
        review["response"] = response | {"patch": base64.b64encode(patch.encode()).decode()}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve(certificate, key):
    """On loopback, until standard input ends. Prints its port."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Review)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


@contextlib.contextmanager
def installed(plane, cluster_script, authority):
    """Runs it in the control plane's network."""
    identity = authority.server()
    command = [cluster_script, "run", sys.executable, __file__, identity.certificate, identity.key]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as inside:
        trusted = base64.b64encode(authority.certificate.read_bytes()).decode()
        rule = {"apiGroups": ["apps.kruise.io"], "apiVersions": ["v1beta1"], "resources": ["statefulsets"]}
        hook = {
            "name": "old.kruise.example",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "rules": [rule | {"operations": ["CREATE", "UPDATE"]}],
            "clientConfig": {"url": f"https://127.0.0.1:{int(inside.stdout.readline())}/", "caBundle": trusted},
        }
        plane.api.create(CONFIGURATIONS, {"metadata": {"name": "old-kruise"}, "webhooks": [hook]})
        try:
            yield
        finally:
            plane.api.delete(f"{CONFIGURATIONS}/old-kruise")


if __name__ == "__main__":
    serve(*sys.argv[1:])
