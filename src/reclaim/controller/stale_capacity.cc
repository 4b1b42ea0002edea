#include "reclaim/controller/stale_capacity.h"

#include <algorithm>

#include "reclaim/policy/update_threshold.h"

namespace nodesteward::reclaim {

StaleCapacityAction decide_stale_capacity(const api::Node& node, const api::NodeReport* report,
                                          const api::Amounts& requested, Duration silence, bool sees_heartbeats) {
  using namespace std::chrono_literals;
  using Action = StaleCapacityAction::Action;
  if (!lends(node)) return {};

  Duration timeout = 3min;
  if (report != nullptr) {
    const auto& reclaim = report->reclaim;
    // Both times are the agent's.
    const auto advertised_at = parse_time(node.meta.annotations[api::reclaimed_at_annotation]).value_or(WallTime());
    if (reclaim && reclaim->mode == api::ReclaimReport::lending) {
      timeout = std::max<Duration>(reclaim->silent_after, 10s) + (sees_heartbeats ? 0s : report->report_interval);
    } else if (report->last_heard() > advertised_at) {
      return {Action::remove};
    }
  }
  if (silence < timeout) return {Action::keep, timeout - silence};
  if (can_hide(node)) return {is_hidden(node) ? Action::keep : Action::hide};
  // A missing resource stays missing: no pod is placed on it, and none fails for it.
  const bool is_full = std::ranges::all_of(api::all_reclaimed, [&](api::ReclaimedResource resource) {
    return published(node, resource).value_or(requested[resource]) == requested[resource];
  });
  return {is_full ? Action::keep : Action::hide};
}

}  // namespace nodesteward::reclaim
