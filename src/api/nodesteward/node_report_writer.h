// A NodeReport and a NodeHeartbeat as their agent writes them. Readers use the slimmer NodeReport in node_report.h.
#pragma once

#include "api/nodesteward/node_inventory.h"
#include "api/nodesteward/reclaim_report.h"

namespace nodesteward::api {

struct NodeStatusReport {
  struct Usage {
    std::int64_t millicores = 0;
    std::int64_t memory_bytes = 0;
    Duration window{};
  };

  WallTime observed_at{};
  Duration report_interval{};  // Zero unless the agent sends heartbeats.
  std::string agent_version{};
  std::string not_ready{};  // Why the agent is not ready; empty if it is.
  WallTime ready_since{};   // When that last changed.
  std::optional<Usage> usage{};
  NodeInventory inventory{};
  std::optional<ReclaimReport> reclaim{};
  HostInfo host{};
  std::string cleanup{};
};

// Whether `after` should be written at once. Changes in usage do not count.
bool has_changed(const NodeStatusReport& before, const NodeStatusReport& after);
// Whether the usage or the reclaimable amounts differ by so much of `capacity` that a heartbeat is not enough.
bool has_usage_moved(const NodeStatusReport& before, const NodeStatusReport& after, const Amounts& capacity);

std::string encode_new_report(const Meta& node);
// A merge patch of the whole status.
std::string encode_report_patch(const NodeStatusReport& report);

std::string encode_new_heartbeat(const Meta& owner, const NodeStatusReport& report);
// A merge patch that confirms the report which was collected at `reported_at`.
std::string encode_heartbeat_patch(WallTime reported_at, const NodeStatusReport& current);

}  // namespace nodesteward::api
