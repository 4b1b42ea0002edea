// Reads a live cluster for a command. Each call runs the event loop until it has its answer.
#pragma once

#include <optional>

#include "api/nodesteward/daemon_namespaces.h"
#include "base/progress.h"
#include "kube/informer_factory.h"
#include "snapshot/snapshot.h"

namespace nodesteward::snapshot {

// Which kinds a command needs, and so reports if they cannot be read. Only Nodes and Pods are required.
enum class Scope {
  placement,  // The DRA and network kinds are needed only if a pod has a claim.
  profiles,
  everything,
};

// `action` follows "cannot": "list pods".
ReadFailure read_failure_of(std::string_view action, const kube::ApiError& error);

class ClusterReader : NonMovable {
 public:
  ClusterReader(const kube::RestConfig& config, kube::WatchMode mode);

  kube::Client& client() { return client_; }
  kube::InformerFactory& informers() { return informers_; }

  // With WatchMode::changes this may be called repeatedly.
  Result<Snapshot> read(Scope scope);
  // Of the Nodes, their reports and Pods, it reads only this node's. REQUIRES: nothing has been read yet.
  Result<Snapshot> read_one_node(const std::string& name);
  // True if the API server says at once that the pod has finished or does not exist.
  bool is_known_to_have_ended(const std::string& in_namespace, const std::string& pod);
  // Waits until each informer has synced or failed.
  void await_lists();
  void wait(Duration time);
  // From the ClusterRoleBindings that `read` has seen with Scope::everything.
  api::DaemonNamespaces daemon_namespaces();

 private:
  Result<std::vector<ReadFailure>> list_failures(Scope scope);
  void add_leases(Snapshot& snapshot);

  EventLoop loop_;
  kube::Client client_;
  kube::InformerFactory informers_;
  std::optional<kube::Reply> metrics_;
  Time metrics_read_at_;
};

}  // namespace nodesteward::snapshot
