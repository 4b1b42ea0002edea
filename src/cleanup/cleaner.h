// Runs `nodesteward cleanup`, which undoes nodesteward's changes to a cluster. Each step may be repeated.
#pragma once

#include "api/nodesteward/daemon_namespaces.h"
#include "cleanup/agent_requests.h"
#include "cleanup/leftovers.h"

namespace nodesteward::cleanup {

struct Options {
  std::optional<std::string> lease_namespace;
  bool is_dry_run = false;
  bool evicts = false;
  bool waits_for_kubelets = false;
  Duration timeout{};
};

class Cleaner : NonMovable {
 public:
  Cleaner(const kube::RestConfig& config, Options options, ProgressSink sink);

  Result<> run();

 private:
  Result<> read_cluster();
  Result<> find_leases(const api::DaemonNamespaces& own);
  void say_daemon_steps(std::size_t agents);
  Result<> clean();
  Result<> remove_dependents();
  Result<> stop_daemons();
  Result<> remove_leftovers();
  Result<> wait_for_kubelets(const std::set<std::string>& resources);

  std::vector<DependentPod> current_dependents();
  std::vector<Leftover> leftovers();
  void say_steps(const std::vector<Leftover>& found);

  Options options_;
  ProgressSink sink_;
  snapshot::ClusterReader reader_;
  kube::InformerFactory& informers_;
  std::vector<api::ControllerLease> leases_;
  RunContext context_;
  AgentRequests agents_;
  kube::InformerFactory::Group required_;  // All informers but that of the heartbeats.
};

}  // namespace nodesteward::cleanup
