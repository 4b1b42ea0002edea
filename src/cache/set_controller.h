#pragma once

#include <memory>
#include <string>

#include "cache/keeper.h"
#include "cache/prestop_caller.h"
#include "cache/set_plan.h"
#include "kube/runtime.h"

namespace nodesteward::cache {

// Runs each CacheWorkerSet. It sets no finalizer: the garbage collector takes what a deleted set controlled.
class SetController final : public kube::Controller {
 public:
  // `prestop_image` is the controller's own. If it is empty, workers get no preStop hook.
  SetController(kube::Runtime& runtime, Holdings& holdings, std::string prestop_image);

 private:
  using Set = std::shared_ptr<const api::CacheWorkerSet>;
  using Plan = std::shared_ptr<const SetPlan>;

  void reconcile(const std::string& key, kube::WorkQueue::Done done) override;
  void on_caches_changed() override;
  void write_metrics(Metrics& metrics) const override;

  SetView observe(const api::CacheWorkerSet& set);
  void release_orphans(const std::string& key, const api::CacheWorkerSet* set);
  void plan_again(const Set& set, const kube::WorkQueue::Done& done);
  void apply(const Set& set, const Plan& plan, const kube::WorkQueue::Done& done);
  void report(const Set& set, const Plan& plan, const Keeper::Outcome& outcome, const kube::WorkQueue::Done& done);
  void retire_labelled(const Set& set, const Plan& plan, const std::string& worker, kube::WorkQueue::Done done);
  void write_status(const Set& set, api::WorkerSetStatus status, kube::WorkQueue::Outcome outcome,
                    kube::WorkQueue::Done done);

  Holdings& holdings_;
  kube::Cache<api::CacheWorkerSet>& sets_;
  kube::Cache<api::Pod>& pods_;
  kube::Cache<api::DisruptionBudget>& budgets_;
  std::string prestop_image_;
  Keeper keeper_;
  PreStopCaller hooks_;
};

}  // namespace nodesteward::cache
