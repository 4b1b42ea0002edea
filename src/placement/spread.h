#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "placement/cluster.h"
#include "placement/verdict.h"

namespace nodesteward::placement {

// Topology spread constraints. A cordoned node still counts as a domain by default, so an emptied one can keep pods
// off every other node.
class SpreadRules {
 public:
  SpreadRules(const Cluster& cluster, const api::Pod& pod);
  void check(const api::Node& node, Verdict& verdict) const;

 private:
  struct Counts {
    std::unordered_map<std::string_view, std::int64_t> by_domain;
    std::int64_t lowest = 0;
  };

  const api::Pod& pod_;
  std::vector<Counts> counts_;  // One for each constraint.
};

}  // namespace nodesteward::placement
