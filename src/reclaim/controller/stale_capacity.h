// Decides what the controller does about reclaimed resources that no agent maintains any more. Pure.
#pragma once

#include "api/nodesteward/node_report.h"
#include "api/third_party/katalyst.h"

namespace nodesteward::reclaim {

struct StaleCapacityAction {
  enum class Action {
    keep,
    hide,    // Remove the resources but keep the annotation, or under an old kubelet lower them to what is requested.
    remove,  // The agent is back, with reclaim off.
  };
  Action action = Action::keep;
  std::optional<Duration> next_check{};
};

// `report` may be null. `silence` is by the controller's clock, so a node's wrong clock does not matter.
StaleCapacityAction decide_stale_capacity(const api::Node& node, const api::NodeReport* report,
                                          const api::Amounts& requested, Duration silence, bool sees_heartbeats = true);

}  // namespace nodesteward::reclaim
