"""`-f` on a real `kubectl cluster-info dump`."""

import json

from claim_tools import claim_pod, container
from harness import BINARY, wait_for

LOG = r'{"kind": "Node", "metadata": {"name": "from-a-log"}}\n---\n{ no newline'


def test_a_dump_in_each_form_gives_the_requests_of_the_live_cluster(cluster, node, tmp_path):
    def requested(*source):
        nodes = json.loads(cluster.script("run", BINARY, "status", "--output", "json", *source))["nodes"]
        return {entry["name"]: entry["requested"] for entry in nodes}

    command = ["sh", "-c", f"printf '{LOG}'; trap exit TERM; sleep infinity & wait"]
    talker = container(command=command, resources={"requests": {"cpu": "130m"}})
    cluster.apply(claim_pod("talker", None, node.name, containers=[talker]))
    try:
        wait_for("the pod's log", lambda: "no newline" in cluster.kubectl("logs", "talker", check=False))
        live = requested()
        assert live[node.name]["millicores"] >= 130
        for form in ("json", "yaml"):
            dump = ("cluster-info", "dump", "--all-namespaces", "--output", form)
            printed, folder = tmp_path / f"{form}.txt", tmp_path / form
            printed.write_text(cluster.kubectl(*dump))
            assert "from-a-log" in printed.read_text()
            cluster.kubectl(*dump, "--output-directory", folder)
            assert requested("-f", printed) == requested("-f", folder) == live
    finally:
        cluster.kubectl("delete", "pod", "talker")
