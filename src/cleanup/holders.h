// Decide: which pods depend on us. Pure.
#pragma once

#include <string>
#include <vector>

#include "api/snapshot.h"

namespace nodesteward::cleanup {

struct Holder {
  api::Meta pod;
  std::string node;
  std::vector<std::string> holds;
  bool is_cache_worker = false;  // Its label names a set that exists. The set's status may not list it yet.
};

std::vector<Holder> find_holders(const api::Snapshot& snapshot);

}  // namespace nodesteward::cleanup
