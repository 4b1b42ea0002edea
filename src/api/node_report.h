// A NodeReport as others read it.
#pragma once

#include <optional>
#include <string>

#include "api/meta.h"
#include "api/node_facts.h"
#include "api/reclaim_report.h"
#include "api/usage.h"

namespace nodesteward::api {

struct NodeReport {
  static constexpr Kind kind{"NodeReport", our_prefix, "nodereports"};
  static NodeReport decode(const Value& object);

  Meta meta{};
  std::optional<UsageSample> usage{};
  WallTime observed_at{};
  NodeFacts facts{};
  std::optional<ReclaimReport> reclaim{};
  std::string agent_version{};
  std::string not_ready{};  // Why the agent is not ready; empty if it is.
  HostFacts host{};
  std::string cleanup{};
  std::string cleanup_problem{};

  // Whether its agent seems to have stopped.
  bool is_silent(WallTime now) const;
};

}  // namespace nodesteward::api
