"""Generates pod specs whose effective request is a chosen amount, reached in every way that a pod can reach it."""

from random import Random

MI = 1024**2
GPU = "example.com/gpu"
HUGE_PAGES = "hugepages-2Mi"
# Amounts are in thousandths, the finest that the API stores. These are the steps in which the scheduler counts.
STEP = {"cpu": 1, "memory": 1000, "ephemeral-storage": 1000, GPU: 1000, HUGE_PAGES: 2 * MI * 1000}
OVERHEAD = {"cpu": 130, "memory": 12 * MI * 1000}
RUNTIME_CLASS = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "sandboxed"},
    "handler": "sandbox",
    "overhead": {"podFixed": {name: f"{amount}m" for name, amount in OVERHEAD.items()}},
}


def quantity(rng: Random, amount: int) -> str:
    """One of the exact spellings of `amount` thousandths."""
    units = {"m": 1, "e-3": 1, "": 1000, "k": 10**6, "e3": 10**6, "M": 10**9, "Ki": 1024_000, "Mi": MI * 1000}
    spellings = [f"{amount // size}{suffix}" for suffix, size in units.items() if amount % size == 0]
    return rng.choice([*spellings, f"{amount // 1000}.{amount % 1000:03}"])


def container(name: str, **fields) -> dict:
    return {"name": name, "image": "none", **fields}


def spec_requesting(rng: Random, resource: str, total: int) -> dict:
    """A spec that takes `total` thousandths of `resource` from its node."""
    grain = STEP[resource]

    def up_to(amount: int) -> int:
        return rng.randint(0, amount // grain) * grain

    def asking(name: str, amount: int, **fields) -> dict:
        # A fraction of a byte, as in 1.1Gi, on one container only: we round up each, and the scheduler their sum.
        if resource == "memory" and name == "main" and amount > 0 and rng.random() < 0.3:
            amount -= rng.randint(1, 999)
        wanted = {resource: quantity(rng, amount)}
        if resource == HUGE_PAGES:
            wanted["cpu"] = "0"  # The API wants CPU or memory beside huge pages.
        # A limit alone implies the request, and some resources must have one.
        side = "limits" if resource in (GPU, HUGE_PAGES) or rng.random() < 0.2 else "requests"
        return container(name, resources={side: wanted}, **fields)

    def sidecar(name: str, amount: int) -> dict:
        return asking(name, amount, restartPolicy="Always")

    spec = {}
    if resource in OVERHEAD and total > OVERHEAD[resource] and rng.random() < 0.25:
        spec["runtimeClassName"] = "sandboxed"
        total -= OVERHEAD[resource]

    part = up_to(total)
    rest = total - part
    match rng.choice(["containers", "init", "sidecar", "sidecar first", "sidecar last", "pod level"]):
        case "init":
            spec["initContainers"] = [asking("small", part), asking("large", total)]
            spec["containers"] = [asking("main", rest)]
        case "sidecar":
            spec["initContainers"] = [asking("small", up_to(total)), sidecar("side", part)]
            spec["containers"] = [asking("main", rest)]
        case "sidecar first":
            spec["initContainers"] = [sidecar("side", part), asking("large", rest)]
            spec["containers"] = [asking("main", up_to(rest))]
        case "sidecar last":
            spec["initContainers"] = [asking("large", total), sidecar("side", part)]
            spec["containers"] = [asking("main", up_to(rest))]
        case "pod level" if resource in ("cpu", "memory"):
            spec["resources"] = {"requests": {resource: quantity(rng, total)}}
            spec["containers"] = [asking("main", part)]
        case _:
            spec["containers"] = [asking("main", part), asking("second", rest)]
    return spec


def resizing(rng: Random, resource: str, total: int) -> tuple[dict, dict]:
    """The spec and status of a pod that is being resized in place, and that takes `total` meanwhile."""
    less, more = total // 2, total * 2
    wanted, running, allocated, pending = rng.choice(
        [
            (less, total, less, None),
            (less, less, total, None),
            (total, less, less, "Deferred"),
            (more, total, total, "Infeasible"),
        ]
    )
    spec = {"containers": [container("main", resources={"requests": {resource: quantity(rng, wanted)}})]}
    state = {
        "name": "main",
        "resources": {"requests": {resource: quantity(rng, running)}},
        "allocatedResources": {resource: quantity(rng, allocated)},
    }
    conditions = [{"type": "PodResizePending", "status": "True", "reason": pending}] if pending else []
    return spec, {"phase": "Running", "containerStatuses": [state], "conditions": conditions}
