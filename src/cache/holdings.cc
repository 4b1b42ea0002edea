#include "cache/holdings.h"

#include <fmt/core.h>

namespace nodesteward::cache {

std::optional<Problem> await_cache(const kube::Reflector& cache) {
  if (auto cause = cache.why_unreadable(); !cause.empty()) return Problem{"CannotList", std::move(cause)};
  return cache.fresh() ? std::nullopt : std::optional(Problem());
}

template <class T>
Holdings::Followed Holdings::start() {
  auto& cache = caches_.of<T>();
  cache.observe([this](const T* before, const T* after) {
    for (const T* object : {before, after}) {
      if (object == nullptr || object->owner.name.empty()) continue;
      for (const auto& observer : observers_) observer(object->owner.kind, object->meta.key_beside(object->owner.name));
    }
  });
  return {&cache, [&cache](const std::string& key) { return cache.find(key); },
          [&cache](const std::string& name) {
            std::vector<const api::Dependent*> objects;
            for (const auto& object : cache.in_namespace(name)) objects.push_back(object.get());
            return objects;
          }};
}

const Holdings::Followed& Holdings::follow(const api::Kind& kind) {
  Followed& followed = followed_[&kind];
  if (followed.source != nullptr) return followed;
  if (&kind == &api::StatefulSet::kind) followed = start<api::StatefulSet>();
  if (&kind == &api::AdvancedStatefulSet::kind) followed = start<api::AdvancedStatefulSet>();
  if (&kind == &api::DaemonSet::kind) followed = start<api::DaemonSet>();
  if (&kind == &api::Job::kind) followed = start<api::Job>();
  if (&kind == &api::Service::kind) followed = start<api::Service>();
  if (&kind == &api::ConfigMap::kind) followed = start<api::ConfigMap>();
  if (&kind == &api::CacheWorkerSet::kind) followed = start<api::CacheWorkerSet>();
  return followed;
}

std::optional<Problem> Holdings::await(std::initializer_list<const api::Kind*> kinds) {
  std::optional<Problem> waiting;
  for (const auto* kind : kinds) {
    const auto& cache = source(*kind);
    auto lacking = await_cache(cache);
    if (lacking && *lacking) return lacking;
    if (lacking) waiting.emplace();
    if (cache.served()) continue;
    if (kind != &api::AdvancedStatefulSet::kind)
      return Problem{"NotServed", fmt::format("the cluster does not serve {}; install the CRD", kind->title())};
    return Problem{"KruiseNotInstalled",
                   "the type advanced_statefulset needs OpenKruise, and the cluster does not serve "
                   "apps.kruise.io/v1beta1. The workers start once it is installed; per_worker needs none"};
  }
  return waiting;
}

}  // namespace nodesteward::cache
