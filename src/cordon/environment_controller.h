#pragma once

#include <optional>

#include "kube/runtime.h"

namespace nodesteward::cordon {

// Keeps the environment's policy in the cluster as an object, so that it has a status like any other.
class EnvironmentController final : public kube::Controller {
 public:
  EnvironmentController(kube::Runtime& runtime, std::optional<api::CordonPolicy> wanted);

 private:
  void reconcile(const std::string& key, kube::WorkQueue::Done done) override;
  void on_activated() override;

  std::optional<api::CordonPolicy> wanted_;
  kube::Cache<api::CordonPolicy>& policies_;
};

}  // namespace nodesteward::cordon
