// The cluster daemon: puts the controllers on one runtime.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/cordon_policy.h"
#include "base/http_server.h"
#include "kube/access.h"
#include "kube/leader.h"

namespace nodesteward::controller {

struct PodProxyOptions {
  std::string agent_account;
  ListenAddress listen;  // Agents are told this very address.
  bool allows_reclaim = false;
  std::string pod_name;
};

struct Options {
  kube::Access access;
  kube::LeaseOptions lease;
  std::optional<ListenAddress> listen;
  std::optional<api::CordonPolicy> environment_policy;
  bool serves_claims = true;
  bool runs_caches = true;
  std::string prestop_image;
  std::vector<std::string> shared_namespaces;
  bool cordons = true;
  std::optional<std::string> webhook;
  ListenAddress webhook_listen;
  std::string batch_priority_class;
  std::optional<PodProxyOptions> pod_proxy{};
};

// Runs until SIGINT or SIGTERM.
void run(const Options& options);

}  // namespace nodesteward::controller
