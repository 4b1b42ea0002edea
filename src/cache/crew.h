// Who a set's workers are, and who they should be. Pure.
#pragma once

#include <map>

#include "cache/workload_kind.h"

namespace nodesteward::cache {

inline bool is_ready(const api::Pod* pod) { return pod != nullptr && !pod->meta.deleting && pod->endpoint->is_ready; }

struct Crew {
  explicit Crew(const SetView& view);

  // Null if it has none.
  const api::Pod* pod_of(const std::string& worker) const;

  const WorkloadKind& kind;
  api::RetirementRecord ordered;
  Names members;
  Wish wish;
  std::map<std::string, const api::Pod*, api::NaturalOrder> pods;  // By worker.
};

using WorkerStatuses = std::map<std::string, api::WorkerStatus, api::NaturalOrder>;

}  // namespace nodesteward::cache
