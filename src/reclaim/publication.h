// Which changes of the offer are worth a write to the Node. Pure.
#pragma once

#include <optional>

#include "reclaim/config.h"

namespace nodesteward::reclaim {

// What the Node should have, or nothing if it is near enough. Without an `offer` only what pods need is put right.
// Falls are written at once, and rises when `may_rise`.
std::optional<api::Amounts> decide_publication(const api::Node& node, const std::optional<api::Amounts>& offer,
                                               const api::Amounts& requested, Policy policy, bool may_rise);

}  // namespace nodesteward::reclaim
