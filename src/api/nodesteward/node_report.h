// A NodeReport as the controller and the CLI read it.
#pragma once

#include "api/k8s/node_metrics.h"
#include "api/nodesteward/node_heartbeat.h"
#include "api/nodesteward/node_inventory.h"
#include "api/nodesteward/reclaim_report.h"

namespace nodesteward::api {

struct NodeReport {
  static constexpr Kind kind{"NodeReport", api_prefix, "nodereports"};
  static NodeReport decode(const Value& object);

  Meta meta{};
  std::optional<UsageSample> usage{};
  WallTime observed_at{};
  Duration report_interval{};              // Zero unless the agent sends heartbeats between its reports.
  std::optional<WallTime> heartbeat_at{};  // Of this report or of its latest heartbeat. Unset if none is known.
  NodeInventory inventory{};
  std::optional<ReclaimReport> reclaim{};
  std::string agent_version{};
  std::string not_ready{};  // Why the agent is not ready; empty if it is.
  HostInfo host{};
  std::string cleanup{};
  std::string cleanup_problem{};

  // Also if it names a later report, which a dump may lack.
  bool is_confirmed_by(const NodeHeartbeat& heartbeat) const { return heartbeat.report_observed_at >= observed_at; }
  // Takes the heartbeat's time and usage, if it confirms this report.
  void add_heartbeat(const NodeHeartbeat& heartbeat);
  WallTime last_heard() const { return heartbeat_at.value_or(observed_at); }
  // For how long the agent may have sent heartbeats that are not known, as in a dump without them.
  Duration unseen_heartbeats() const { return heartbeat_at ? Duration() : report_interval; }
  // For how long the agent has certainly not been heard from.
  std::chrono::microseconds silence(WallTime now) const { return now - last_heard() - unseen_heartbeats(); }
  // Whether its agent seems to have stopped.
  bool is_silent(WallTime now) const;
};

// Null if the node has no report.
inline const NodeInventory* inventory_of(const Objects<NodeReport>& reports, const std::string& node) {
  const auto* report = find_by_key(reports, node);
  return report != nullptr ? &report->inventory : nullptr;
}

}  // namespace nodesteward::api
