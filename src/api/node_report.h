// A NodeReport as its agent writes it. Readers use the slimmer NodeReport in usage.h.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"

namespace nodesteward::api {

struct ResourceReport {
  static constexpr std::size_t max_unhealthy = 32;

  std::string resource{};
  std::size_t total = 0;
  std::size_t healthy = 0;
  std::vector<std::pair<std::string, std::string>> unhealthy{};  // Names and reasons.
  bool operator==(const ResourceReport&) const = default;
};

struct NodeStatusReport {
  struct Usage {
    std::int64_t millicores = 0;
    std::int64_t memory_bytes = 0;
    Duration window{};
  };

  WallTime observed_at{};
  std::string agent_version{};
  std::string not_ready{};  // Why the agent is not ready; empty if it is.
  WallTime ready_since{};   // When that last turned either way.
  std::optional<Usage> usage{};
  std::vector<ResourceReport> devices{};
};

std::string encode_new_report(const Meta& node);
// A merge patch of the whole status.
std::string encode_report_patch(const NodeStatusReport& report);

}  // namespace nodesteward::api
