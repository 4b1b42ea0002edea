#pragma once

#include <map>
#include <string>

#include "api/lending.h"
#include "kube/runtime.h"

namespace nodesteward::reclaim {

// Keeps batch pods off the nodes where no agent would guard them.
class WithdrawalController final : public kube::Controller {
 public:
  explicit WithdrawalController(kube::Runtime& runtime);

 private:
  void reconcile(const std::string& name, kube::WorkQueue::Done done) override;
  void on_activated() override { is_live_ = false; }
  void on_caches_changed() override;
  void write_metrics(Metrics& metrics) const override;

  void on_node(const api::Node* before, const api::Node* after);
  void count_pod(const api::Pod* pod, int times);

  kube::Cache<api::Node>& nodes_;
  kube::Cache<api::Pod>& pods_;
  kube::Cache<api::NodeReport>& reports_;
  bool is_live_ = false;
  struct Lending {
    Time heard_at;
    bool is_closed = false;
  };
  // By node.
  std::map<std::string, Lending> lending_;
  std::map<std::string, api::Amounts> requested_;
  std::uint64_t withdrawals_ = 0;
};

}  // namespace nodesteward::reclaim
