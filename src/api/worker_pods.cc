#include "api/worker_pods.h"

#include <set>

#include "api/cache_worker_set.h"

namespace nodesteward::api {

const CacheWorkerSet* find_worker_set(const Snapshot& snapshot, const Pod& pod) {
  return pod.endpoint ? find_by_key(snapshot.worker_sets, pod.meta.key_beside(pod.meta.labels[worker_set_label]))
                      : nullptr;
}

void keep_only_listed_workers(Snapshot& snapshot) {
  std::set<std::pair<const CacheWorkerSet*, std::string_view>> listed;
  for (const auto& set : snapshot.worker_sets) {
    for (const auto& worker : set->status.workers) listed.emplace(set.get(), worker.pod);
  }
  for (auto& pod : snapshot.pods) {
    if (!pod->endpoint || listed.contains({find_worker_set(snapshot, *pod), pod->meta.name})) continue;
    auto ordinary_pod = std::make_shared<Pod>(*pod);
    ordinary_pod->endpoint = nullptr;
    pod = std::move(ordinary_pod);
  }
}

}  // namespace nodesteward::api
