// Whether a pod would get an address that works on the segments that it is attached to.
#pragma once

#include <span>

#include "api/node.h"
#include "placement/masters.h"

namespace nodesteward::placement {

// `sources` are alternatives. With `strict`, a segment whose subnets cannot be known is refused.
void check_subnets(const api::NetworkNeed& need, std::span<const api::AddressSource> sources,
                   std::span<const Segment> segments, const api::Node& node, bool strict, Verdict& verdict);

}  // namespace nodesteward::placement
