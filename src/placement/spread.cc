#include "placement/spread.h"

#include <algorithm>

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

SpreadRules::SpreadRules(const Cluster& cluster, const api::Pod& pod) : cluster_(cluster), pod_(pod) {
  for (const auto& constraint : pod.spread) {
    Counts& counts = counts_.emplace_back();
    for (NodeIndex index = 0; index < cluster.size(); ++index) {
      if (const auto* domain = domain_of(cluster, index, pod, constraint)) counts.by_domain.emplace(*domain, 0);
    }
    // The scheduler counts no pod for an empty selector.
    if (const auto& selector = constraint.pods; selector && !selector->requirements.empty()) {
      cluster.for_each_match(*selector, [&](const api::Pod& other, NodeIndex index) {
        if (other.meta.deleting || other.meta.in_namespace != pod.meta.in_namespace) return;
        const auto* domain = cluster.is_only_promised(other) ? nullptr : domain_of(cluster, index, pod, constraint);
        ++(domain != nullptr ? counts.by_domain[*domain] : counts.by_node[index]);
      });
    }
    for (const auto& [domain, count] : counts.by_domain) {
      counts.second_lowest = std::min(counts.second_lowest, std::max(counts.lowest, count));
      counts.lowest = std::min(counts.lowest, count);
    }
  }
}

std::int64_t SpreadRules::Counts::skew(NodeIndex index, std::string_view domain, std::int64_t min_domains) const {
  const auto in_domain = by_domain.find(domain);
  const auto on_node = by_node.find(index);
  const bool is_new = in_domain == by_domain.end();
  const auto own = (is_new ? 0 : in_domain->second) + (on_node == by_node.end() ? 0 : on_node->second);
  if (std::ssize(by_domain) + (is_new ? 1 : 0) < min_domains) return own;
  const auto lowest_other = !is_new && in_domain->second == lowest ? second_lowest : lowest;
  return own - std::min(own, lowest_other);
}

void SpreadRules::check(NodeIndex index, Verdict& verdict) const {
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    const auto& constraint = pod_.spread[i];
    const auto* domain = cluster_.node(index).meta.labels.find(constraint.topology_key);
    if (domain == nullptr) {
      verdict.refuse("it lacks the label {}, which the pod's topology spread needs", constraint.topology_key);
      continue;
    }
    const bool counts_itself = constraint.pods && constraint.pods->matches(pod_.meta.labels);
    const auto skew = counts_[i].skew(index, *domain, constraint.min_domains) + (counts_itself ? 1 : 0);
    if (skew > constraint.max_skew) {
      verdict.refuse("{}={} would get a skew of {}, and the pod's topology spread allows {}", constraint.topology_key,
                     *domain, skew, constraint.max_skew);
    }
  }
}

}  // namespace nodesteward::placement
