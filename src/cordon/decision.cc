#include "cordon/decision.h"

#include <array>
#include <utility>

namespace nodesteward::cordon {

std::string_view name_of(Action action) {
  return action == Action::cordon ? "cordon" : action == Action::uncordon ? "uncordon" : "keep";
}

std::string_view name_of(Reason reason) {
  // In the order of the enum.
  constexpr auto names = std::to_array<std::string_view>(
      {"NotSelected",  "ControlPlane", "VirtualNode",   "Excluded",    "ProtectedNode",   "ProtectedPod",
       "HoldsDevices", "OtherTool",    "ForeignCordon", "TakenOver",   "NotReady",        "TooNew",
       "LeftAlone",    "Reopened",     "NoUsage",       "Busy",        "Idling",          "Cooldown",
       "Floor",        "Budget",       "LastInZone",    "RateLimit",   "WouldRunHot",     "PodsDoNotFit",
       "Postponed",    "Idle",         "Cordoned",      "Draining",    "Wanted",          "PendingPod",
       "PodMightFit",  "Hot",          "PolicyGone",    "DrainFailed", "UncordonedByHand"});
  static_assert(names.size() == std::to_underlying(Reason::uncordoned_by_hand) + 1);
  return names.at(std::to_underlying(reason));
}

}  // namespace nodesteward::cordon
