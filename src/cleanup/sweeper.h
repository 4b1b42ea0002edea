// Act: undoes what we changed in a cluster. Each step may be repeated.
#pragma once

#include <optional>
#include <set>

#include "api/own_namespaces.h"
#include "cleanup/orders.h"
#include "cleanup/traces.h"

namespace nodesteward::cleanup {

struct Options {
  std::optional<std::string> lease_namespace;
  bool is_dry_run = false;
  bool evicts = false;
  bool waits_for_kubelets = false;
  Duration timeout{};
};

class Sweeper : Pinned {
 public:
  Sweeper(const kube::Access& access, Options options, Listener listener);

  Result<> run();

 private:
  Result<> look();
  Result<> find_leases(const api::OwnNamespaces& own);
  void describe(const std::vector<Holder>& holders);
  Result<> sweep();
  Result<> clear_of_holders();
  Result<> stop_daemons();
  Result<> remove_traces();
  Result<> outlast_kubelets(const std::set<std::string>& resources);

  std::vector<Holder> current_holders();
  std::vector<Trace> traces();
  void say_steps(const std::vector<Trace>& traces);

  Options options_;
  Listener listener_;
  kube::ClusterReader reader_;
  kube::Caches& caches_;
  std::vector<api::ControllerLease> leases_;
  Errand errand_;
  Orders orders_;
};

}  // namespace nodesteward::cleanup
