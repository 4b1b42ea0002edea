// The PodDisruptionBudget by which evictions take one worker at a time. Pure.
#pragma once

#include "cache/crew.h"

namespace nodesteward::cache {

// `members` are those after this plan's writes. Returns whether it counts on a worker that is not ready yet, which it
// does only for a while.
bool plan_budget(const SetView& view, const Crew& crew, const Names& members, Changes& changes);

}  // namespace nodesteward::cache
