// The OOM score and the scheduling policy of a batch pod's processes. Both go on past a failure, and may be repeated.
#pragma once

#include <string>

#include "host/cgroups.h"
#include "reclaim/originals.h"

namespace nodesteward::reclaim {

// Notes in `originals` what it overwrites.
Result<> mark_processes(const host::Cgroups& cgroups, const std::string& pod, Originals& originals);

// `usual_score` is for a container whose own OOM score is not on record.
Result<> restore_processes(const host::Cgroups& cgroups, const std::string& pod, const Originals& originals,
                           int usual_score);

}  // namespace nodesteward::reclaim
