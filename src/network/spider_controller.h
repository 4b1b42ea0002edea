#pragma once

#include "kube/runtime.h"

namespace nodesteward::network {

// Keeps a ClaimProfile for each SpiderClaimParameter, which has no status of its own. The profile goes with it.
class SpiderController final : public kube::Controller {
 public:
  explicit SpiderController(kube::Runtime& runtime);

 private:
  void reconcile(const std::string& key, kube::WorkQueue::Done done) override;
  void on_caches_changed() override;
  void warn(const api::SpiderClaimParameter& source, std::string reason, std::string note);

  kube::Cache<api::SpiderClaimParameter>& sources_;
  kube::Cache<api::ClaimProfile>& profiles_;
};

}  // namespace nodesteward::network
