"""Puts a `Front` between a client and the real API server, and reads a controller's caches."""

import contextlib
import tempfile
from pathlib import Path

from api_front import Front, Relay
from certificates import Authority
from harness import wait_for
from kubeconfigs import write_simple


@contextlib.contextmanager
def front_of(plane):
    """Yields a Front with two more attributes: its `authority`, and a `kubeconfig` for the admin."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "real.pem").write_text(plane.api.ca)
        authority = Authority(folder)
        with Front(Relay(plane.api.port, folder / "real.pem"), authority.server().server_context()) as front:
            front.authority = authority
            cluster = {"server": front.url, "certificate-authority": authority.certificate}
            front.kubeconfig = write_simple(folder / "kubeconfig", cluster, {"token": plane.api.token})
            yield front


def cache(controller, what, resource):
    return controller.metrics().get(f'nodesteward_cache_{what}{{resource="{resource}"}}')


def wait_for_cache(controller, what, resource, value, timeout=30):
    wait_for(f"{what} of {resource} to be {value}", lambda: cache(controller, what, resource) == value, timeout)


def wait_until_ready(controller):
    """Until it has listed what cordoning needs. /readyz does not wait for that."""
    for resource in ("nodes", "pods", "persistentvolumeclaims", "persistentvolumes", "csinodes"):
        wait_for(f"a list of {resource}", lambda resource=resource: cache(controller, "lists_total", resource), 30)
    for resource in ("cordonpolicies", "nodereports"):
        wait_for_cache(controller, "live", resource, 1)
    return controller
