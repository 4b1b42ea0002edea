// Removes the reclaimed resources from Nodes whose agent is silent, so that no batch pod arrives unguarded.
#pragma once

#include <map>
#include <string>

#include "api/k8s/node.h"
#include "api/k8s/pod.h"
#include "api/nodesteward/node_report.h"
#include "api/third_party/katalyst.h"
#include "kube/manager.h"

namespace nodesteward::reclaim {

class StaleCapacityController final : public kube::Controller {
 public:
  explicit StaleCapacityController(kube::Manager& manager);

 private:
  void reconcile(const std::string& name, kube::WorkQueue::Done done) override;
  void on_activated() override { is_live_ = false; }
  void on_informers_changed() override;
  void write_metrics(Metrics& metrics) const override;

  void on_node(const api::Node* before, const api::Node* after);
  void count_pod(const api::Pod* pod, int times);

  kube::Informer<api::Node>& nodes_;
  kube::Informer<api::Pod>& pods_;
  kube::Informer<api::NodeReport>& reports_;
  kube::Informer<api::NodeHeartbeat>& heartbeats_;
  bool is_live_ = false;
  bool sees_heartbeats_ = false;
  struct Reclaiming {
    Time seen_at;
    bool was_reported = false;
  };
  // By node.
  std::map<std::string, Reclaiming> reclaiming_;
  std::map<std::string, api::Amounts> requested_;
  std::uint64_t withdrawals_ = 0;
};

}  // namespace nodesteward::reclaim
