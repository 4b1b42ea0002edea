// Does this node have what a profile needs? The agent sets its slots' flags by this, the controller counts by it, and
// `explain` puts it in words. Pure.
#pragma once

#include "api/claim_profile.h"
#include "api/node.h"
#include "api/node_facts.h"
#include "placement/verdict.h"

namespace nodesteward::placement {

// `facts` is null for a node without a NodeReport. It judges what the node has, not what is free there.
void check_profile(const api::Revision& revision, const api::Node& node, const api::NodeFacts* facts, Verdict& verdict);

bool profile_fits(const api::Revision& revision, const api::Node& node, const api::NodeFacts* facts);

// Whether two versions of a node are alike in all that check_profile reads.
bool fit_alike(const api::Node& a, const api::Node& b);

}  // namespace nodesteward::placement
