// An agent's heartbeat between two NodeReports. It costs the API server a sixth of a report.
#pragma once

#include "api/k8s/node_metrics.h"

namespace nodesteward::api {

struct NodeHeartbeat {
  static constexpr Kind kind = optional_kind("NodeHeartbeat", api_prefix, "nodeheartbeats");
  static NodeHeartbeat decode(const Value& object);

  Meta meta{};
  WallTime observed_at{};
  WallTime report_observed_at{};
  std::optional<UsageSample> usage{};
  std::optional<UsageSample> online_usage{};
};

}  // namespace nodesteward::api
