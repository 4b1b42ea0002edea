// Whether a profile's networks can use their links beside each other, and beside what the node itself does with them.
#pragma once

#include <span>

#include "api/claim_profile.h"
#include "api/node_facts.h"
#include "placement/verdict.h"

namespace nodesteward::placement {

// Refuses what the kernel would refuse, and what would cut the node off. A missing link is left to check_masters.
void check_link_conflicts(std::span<const api::NetworkNeed> needs, const api::NodeFacts& facts, Verdict& verdict);

}  // namespace nodesteward::placement
