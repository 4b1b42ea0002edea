#pragma once

#include <string>
#include <vector>

#include "api/snapshot.h"
#include "placement/verdict.h"

namespace nodesteward::explain {

struct NodeVerdict {
  std::string node;
  placement::Fit fit = placement::Fit::no;
  std::vector<std::string> reasons;
};

// Where the pod would fit if it were placed now, and why not elsewhere. REQUIRES: it is one of the snapshot's.
std::vector<NodeVerdict> explain_pod(const api::Snapshot& snapshot, const api::Pod& pod);

}  // namespace nodesteward::explain
