// The last steps of a plan, which take capacity away. Private to make_plan.
#pragma once

#include "cordon/rehousing.h"

namespace nodesteward::cordon {

// Picks the pods to evict from held nodes, and reopens a node that cannot be emptied.
void drain_nodes(Board& board, Rehousing& rehousing);

// Cordons the pool's idle nodes, the emptiest first, as far as every limit allows.
void cordon_idle_nodes(Board& board, Rehousing& rehousing, const Pool& pool);

}  // namespace nodesteward::cordon
