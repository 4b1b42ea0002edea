#include "cache/workload_kind.h"

#include <fmt/core.h>

#include <utility>

namespace nodesteward::cache {

const WorkloadKind& WorkloadKind::of(api::WorkerType type) {
  switch (type) {
    case api::WorkerType::stateful_set:
      return stateful_set_kind();
    case api::WorkerType::advanced_stateful_set:
      return advanced_stateful_set_kind();
    case api::WorkerType::daemon_set:
      return daemon_set_kind();
    case api::WorkerType::per_worker:
      break;
  }
  return per_worker_kind();
}

std::string worker_name(const std::string& set, std::int64_t ordinal) { return fmt::format("{}-{}", set, ordinal); }

std::int64_t ordinal_of(const std::string& worker) {
  return parse_integer<std::int32_t>(std::string_view(worker).substr(worker.rfind('-') + 1)).value_or(-1);
}

std::optional<std::string> WorkloadKind::worker_named(const std::string& set, const std::string& name) const {
  const auto ordinal = ordinal_of(name);
  if (ordinal < 0 || name != worker_name(set, ordinal)) return std::nullopt;
  return name;
}

Names WorkloadKind::workers_named(const std::string& set, const Names& names) const {
  Names workers;
  for (const auto& name : names) {
    if (auto worker = worker_named(set, name)) workers.insert(std::move(*worker));
  }
  return workers;
}

Wish WorkloadKind::wish(const std::string& set, std::int64_t replicas, const Names& retired,
                        const Names& /*members*/) const {
  Wish wish;
  for (std::int64_t ordinal = 0; std::ssize(wish.workers) < replicas && ordinal < max_ordinals; ++ordinal) {
    if (auto name = worker_name(set, ordinal); !retired.contains(name)) wish.workers.insert(std::move(name));
  }
  return wish;
}

Names WorkloadKind::next_members(const std::string& /*set*/, const Names& wanted, const Names& /*members*/,
                                 const Names& must_stay) const {
  Names next = wanted;
  next.insert(must_stay.begin(), must_stay.end());
  return next;
}

}  // namespace nodesteward::cache
