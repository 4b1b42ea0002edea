// Which nodes have the files of a hostPath level, which nothing deletes. Pure. Include it from .cc files only.
#pragma once

#include <string>

#include "api/encoding.h"
#include "cache/alluxio_plan.h"

namespace nodesteward::cache::alluxio {

// status.tierFolders, from what it was. Null if there are none.
api::Json next_tier_folders(const View& view, const Plan& plan, const api::Json& before);
api::Condition tier_condition(const Plan& plan, const api::Json& folders);

}  // namespace nodesteward::cache::alluxio
