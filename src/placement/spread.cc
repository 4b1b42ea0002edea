#include "placement/spread.h"

#include <limits>

#include "placement/node_rules.h"

namespace nodesteward::placement {
namespace {

// Null if the node does not count for this constraint.
const std::string* domain_of(const Cluster& cluster, NodeIndex index, const api::Pod& pod,
                             const api::SpreadConstraint& constraint) {
  const api::Node& node = cluster.node(index);
  if (!std::ranges::all_of(pod.spread, [&](const auto& any) { return node.meta.labels.has(any.topology_key); }))
    return nullptr;
  if (constraint.honours_affinity && !selects_node(pod, node)) return nullptr;
  if (constraint.honours_taints &&
      (untolerated_taint(pod, node, false) != nullptr || (cluster.is_cordoned(index) && !tolerates_cordon(pod))))
    return nullptr;
  return node.meta.labels.find(constraint.topology_key);
}

}  // namespace

SpreadRules::SpreadRules(const Cluster& cluster, const api::Pod& pod) : pod_(pod) {
  for (const auto& constraint : pod.spread) {
    auto& [by_domain, lowest] = counts_.emplace_back();
    for (NodeIndex index = 0; index < cluster.size(); ++index) {
      if (const auto* domain = domain_of(cluster, index, pod, constraint)) by_domain.emplace(*domain, 0);
    }
    // The scheduler counts no pod for an empty selector.
    if (constraint.pods && !constraint.pods->requirements.empty()) {
      cluster.for_each_match(*constraint.pods, [&, &counts = by_domain](const api::Pod& other, NodeIndex index) {
        if (other.meta.deleting || other.meta.in_namespace != pod.meta.in_namespace) return;
        if (const auto* domain = domain_of(cluster, index, pod, constraint)) ++counts[*domain];
      });
    }
    if (std::ssize(by_domain) < constraint.min_domains) continue;
    lowest = std::numeric_limits<std::int32_t>::max();
    for (const auto& [domain, count] : by_domain) lowest = std::min(lowest, count);
  }
}

void SpreadRules::check(const api::Node& node, Verdict& verdict) const {
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    const auto& constraint = pod_.spread[i];
    const auto* domain = node.meta.labels.find(constraint.topology_key);
    if (domain == nullptr) {
      verdict.refuse("it lacks the label {}, which the pod's topology spread needs", constraint.topology_key);
      continue;
    }
    const auto found = counts_[i].by_domain.find(*domain);
    const bool counts_itself = constraint.pods && constraint.pods->matches(pod_.meta.labels);
    const auto skew =
        (found == counts_[i].by_domain.end() ? 0 : found->second) + (counts_itself ? 1 : 0) - counts_[i].lowest;
    if (skew > constraint.max_skew) {
      verdict.refuse("{}={} would get a skew of {}, and the pod's topology spread allows {}", constraint.topology_key,
                     *domain, skew, constraint.max_skew);
    }
  }
}

}  // namespace nodesteward::placement
