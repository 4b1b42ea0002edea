"""What Helm makes of the release after its hook has refused. The test plays the kubelet of the hook's pod."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cache_tools import create_namespace
from chart_accounts import NOWHERE, client_of
from claim_tools import manifest, offered
from harness import BINARY, CommandError, wait_for
from plane import OURS, ApiError
from reclaim_tools import pod
from webhook_scene import RELEASE_NAMESPACE, pods_of

GPU = "example.com/gpu"
SECRETS = f"/api/v1/namespaces/{RELEASE_NAMESPACE}/secrets"
HOOK_PODS = f"{pods_of(RELEASE_NAMESPACE)}?labelSelector=app.kubernetes.io/component%3Dcleanup"


class Release:
    def __init__(self, plane, driver):
        self.plane, self.api, self.driver = plane, plane.api, driver

    def helm(self, *args, stdin=None):
        command = ["env", f"HELM_DRIVER={self.driver}", "helm", *args, "--namespace", RELEASE_NAMESPACE]
        return self.plane.script("run", *command, stdin=stdin)

    def upgrade(self, *flags):
        values = json.dumps(NOWHERE | {"crds": {"enabled": False}})
        self.helm("upgrade", "--install", "nodesteward", "deploy/chart", "--values", "-", *flags, stdin=values)

    def history(self):
        return [each["status"] for each in json.loads(self.helm("history", "nodesteward", "--output", "json"))]

    def refuse_uninstall(self):
        """Returns what the hook printed on stderr."""
        earlier = {each["metadata"]["uid"] for each in self.api.get(HOOK_PODS)["items"]}

        def new_pods():
            return [each for each in self.api.get(HOOK_PODS)["items"] if each["metadata"]["uid"] not in earlier]

        with ThreadPoolExecutor() as threads:
            uninstall = threads.submit(self.helm, "uninstall", "nodesteward", "--timeout=60s")
            (hook,) = wait_for("the hook's pod", new_pods)
            try:
                result = self.run_hook(hook["spec"])
            finally:
                status = f"{pods_of(RELEASE_NAMESPACE)}/{hook['metadata']['name']}/status"
                self.api.patch(status, {"status": {"phase": "Failed"}})
            with pytest.raises(CommandError):
                uninstall.result()
        assert result.returncode == 1
        assert "1 pod depends on us: default/holder" in result.stderr
        return result.stderr

    def run_hook(self, spec):
        account = client_of(self.plane, RELEASE_NAMESPACE, spec["serviceAccountName"])
        with pytest.raises(ApiError, match="HTTP 403"):
            account.get(f"{SECRETS}/sh.helm.release.v1.other.v1")
        kubeconfig = self.plane.write_kubeconfig(self.plane.folder / "hook", user={"token": account.token})
        (container,) = spec["containers"]
        env = {variable["name"]: variable["value"] for variable in container["env"]}
        command = [BINARY, *container["args"], "--kubeconfig", kubeconfig]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=50)


@pytest.fixture(scope="module")
def holder(control_plane, crds):
    api = control_plane.api
    create_namespace(api, RELEASE_NAMESPACE)
    control_plane.create_node("n1", {GPU: "1"})
    api.create(f"{OURS}/nodereports", manifest("NodeReport", "n1"))
    api.patch(f"{OURS}/nodereports/n1/status", {"status": {"devices": [offered(GPU, 1, "device-plugin")]}})
    api.create(pods_of("default"), pod("holder", limits={GPU: "1"}, nodeName="n1"))


@pytest.fixture
def release(control_plane, holder, request):
    made = Release(control_plane, getattr(request, "param", "secret"))
    made.upgrade()
    yield made
    made.helm("uninstall", "nodesteward", "--no-hooks")


def test_a_refusal_leaves_each_revision_the_status_that_it_had(release):
    # A rollback makes a new revision with the hook of an old one.
    release.helm("rollback", "nodesteward", "1")
    stored = release.helm("get", "all", "nodesteward")
    assert "Helm" not in release.refuse_uninstall()
    assert release.history() == ["superseded", "deployed"]
    assert release.helm("get", "manifest", "nodesteward").strip() in stored

    # No pod of the controller's gets a node, so this upgrade fails.
    with pytest.raises(CommandError):
        release.upgrade("--wait", "--timeout=1s")
    release.refuse_uninstall()
    assert release.history() == ["superseded", "deployed", "failed"]
    release.upgrade()
    assert release.history() == ["superseded", "superseded", "failed", "deployed"]


@pytest.mark.parametrize("release", ["configmap"], indirect=True)
def test_with_another_storage_driver_the_hook_still_refuses_and_names_the_way_back(release):
    assert "`helm rollback`" in release.refuse_uninstall()
    assert release.history() == ["uninstalling"]
    release.helm("rollback", "nodesteward", "1")
    assert release.history()[-1] == "deployed"
