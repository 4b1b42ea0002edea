// The scheduler's filters that look at one node alone.
#pragma once

#include "placement/cluster.h"
#include "placement/verdict.h"

namespace nodesteward::placement {

bool matches(const api::NodeSelector& selector, const api::Node& node);
// Both nodeSelector and required node affinity.
bool selects_node(const api::Pod& pod, const api::Node& node);

void check_resources(const Cluster& cluster, const api::Pod& pod, NodeIndex index, Verdict& verdict);
void check_host_ports(const Cluster& cluster, const api::Pod& pod, NodeIndex index, Verdict& verdict);

}  // namespace nodesteward::placement
