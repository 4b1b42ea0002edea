#pragma once

#include <array>
#include <map>
#include <memory>

#include "api/snapshot.h"
#include "kube/cache.h"

namespace nodesteward::kube {

// The caches of one process. Each kind is listed and watched once, however many jobs use it.
class Caches : Pinned {
 public:
  using Group = std::vector<const Reflector*>;

  // `on_state` is called when any cache's state may have changed.
  Caches(Client& client, Follow follow, Callback on_state)
      : client_(client), follow_(follow), on_state_(std::move(on_state)) {}

  // Starts the cache at the first call.
  template <class T>
  Cache<T>& of() {
    auto& cache = caches_[key_of(T::kind)];
    if (!cache) {
      cache = std::make_unique<Cache<T>>(client_, follow_, on_state_);
      if (is_held_) cache->hold();
    }
    return static_cast<Cache<T>&>(*cache);
  }

  // Null if nothing has started it.
  template <class T>
  Cache<T>* find() {
    return caches_.contains(key_of(T::kind)) ? &of<T>() : nullptr;
  }

  // Empty if nothing has started it.
  template <class T>
  api::Objects<T> all_of() {
    const auto* cache = find<T>();
    return cache != nullptr ? cache->all() : api::Objects<T>();
  }

  // Starts the caches that every snapshot needs, and returns them.
  Group start_for_snapshots();
  // Starts those that refine a fit or a drain. Where one cannot be listed, what depends on it is unknown.
  Group start_for_placement();
  // Starts those that tell of claims and networks, which a snapshot can do without.
  Group start_for_claims();
  // Of the caches that have been started. It has no metrics, which cannot be watched, and no networks.
  api::Snapshot snapshot();
  api::NetworkCatalog networks();

  // Those that are started from now on ask nothing until list_again().
  void hold() { is_held_ = true; }
  bool is_held() const { return is_held_; }
  void list_again();

  Group all() const;

 private:
  using Key = std::array<std::string_view, 4>;
  static Key key_of(const api::Kind& kind) {
    return {kind.name, kind.prefix, kind.field_selector, kind.label_selector};
  }

  template <class... T>
  Group start() {
    return {&of<T>()...};
  }

  Client& client_;
  Follow follow_;
  Callback on_state_;
  bool is_held_ = false;
  std::map<Key, std::unique_ptr<Reflector>> caches_;
};

// From the reply to a list of api::NodeMetrics::kind. An item that cannot be read is left out, and `skipped` says why
// the first one was.
Result<api::Objects<api::NodeMetrics>> decode_node_metrics(const Response& response, std::string& skipped);

}  // namespace nodesteward::kube
