#pragma once

#include "kube/runtime.h"

namespace nodesteward::network {

// Act: keeps Cluster Autoscaler from removing busy nodes that have our ResourceSlices. Without it, nothing is written.
class ScaleDownController final : public kube::Controller {
 public:
  explicit ScaleDownController(kube::Runtime& runtime);

 private:
  void reconcile(const std::string& key, kube::WorkQueue::Done done) override;
  void on_caches_changed() override;

  kube::Cache<api::Node>& nodes_;
  kube::Cache<api::Pod>& pods_;
  kube::Cache<api::NodeReport>& reports_;
  kube::Cache<api::DeviceClass>& classes_;
};

}  // namespace nodesteward::network
