"""How a saved NodeReport is read with its NodeHeartbeat, and without."""

import json

import pytest
from saved_cluster import NOW, lender, node, output, report

from support.claim_tools import manifest


def ago(minutes):
    return f"2026-06-01T11:{60 - minutes:02}:00Z" if minutes else NOW


def usage(millicores):
    return {"cpu": f"{millicores}m", "memory": "1Gi"}


def heartbeat(age, report_age, **status):
    times = {"observedAt": ago(age), "reportObservedAt": ago(report_age)}
    return manifest("NodeHeartbeat", "n", status=times | {"usage": usage(200)} | status)


def row_of(objects):
    """The agent's state, the CPU that `status` shows, and whether cordoning knows the usage."""
    objects = [*objects, node("other"), report("other")]
    shown, planned = (json.loads(output(objects, command, "-o", "json"))["nodes"][0] for command in ("status", "plan"))
    return shown["agent"], (shown["online"] or {}).get("millicores"), planned["code"] != "NoUsage"


SILENT = ("silent", None, False)
CASES = {
    "confirmed": (9, "10m", [heartbeat(1, 9)], ("ok", 200, True)),
    "confirmed long ago": (9, "10m", [heartbeat(4, 9)], SILENT),
    "newer than its heartbeat": (1, "10m", [heartbeat(2, 11)], ("ok", 100, True)),
    "old, and newer than its heartbeat": (4, "10m", [heartbeat(5, 14)], SILENT),
    "saved before the report that is confirmed": (9, "10m", [heartbeat(0, 2)], ("ok", 200, True)),
    "saved without heartbeats": (12, "10m", [], ("ok", 100, True)),
    "overdue, saved without heartbeats": (14, "10m", [], SILENT),
    "of an agent that sends none": (4, None, [], SILENT),
    "of an agent that sends none any more": (1, None, [heartbeat(0, 1)], ("ok", 100, True)),
}


@pytest.mark.parametrize(("age", "interval", "heartbeats", "expected"), CASES.values(), ids=CASES)
def test_a_report_holds_for_as_long_as_its_agent_may_be_alive(age, interval, heartbeats, expected):
    saved = report("n", observedAt=ago(age), fullReportInterval=interval, usage=usage(100))
    assert row_of([node("n"), *heartbeats, saved]) == expected


def test_with_reclaim_the_online_usage_comes_from_the_heartbeat_too():
    objects = lender("n", 4000, 8, facts={"observedAt": ago(9), "fullReportInterval": "10m"})
    objects.append(heartbeat(0, 9, onlineUsage=usage(150)))
    assert row_of(objects) == ("ok", 150, True)
    explained = output(objects, "explain", "node", "n")
    assert json.loads(output(objects, "explain", "node", "n", "-o", "json"))["heartbeatAt"] == NOW
    assert "as reported 9m ago" in explained
    assert "has not reported since" not in explained
