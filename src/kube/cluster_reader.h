// A command's view of a live cluster. Each call runs the event loop until it has its answer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/gap.h"
#include "api/own_namespaces.h"
#include "base/progress.h"
#include "kube/caches.h"

namespace nodesteward::kube {

// What a command misses if it cannot be read. Only nodes and pods are a must.
enum class Scope {
  placement,  // What tells of claims is missed only if a pod has one.
  profiles,
  everything,
};

// `action` follows "cannot": "list pods".
api::Gap gap_of(std::string_view action, const ApiError& error);

class ClusterReader : Pinned {
 public:
  ClusterReader(const Access& access, Follow follow);

  Client& client() { return client_; }
  Caches& caches() { return caches_; }

  // What cannot be read is added to `gaps`. With Follow::changes it may be called again.
  Result<api::Snapshot> read(Scope scope, std::vector<api::Gap>& gaps);
  // Until each cache that was started has been listed, or has failed.
  void await_lists();
  void wait(Duration time);
  // By the bindings that `read` has seen with Scope::everything.
  api::OwnNamespaces own_namespaces();

 private:
  std::optional<api::Objects<api::ControllerLease>> own_leases(std::vector<api::Gap>& gaps);
  Result<> note_gaps(Scope scope, std::vector<api::Gap>& gaps);

  EventLoop loop_;
  Client client_;
  Caches caches_;
  std::optional<Reply> metrics_;
  Time metrics_read_at_;
};

}  // namespace nodesteward::kube
