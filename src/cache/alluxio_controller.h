#pragma once

#include <memory>
#include <string>

#include "cache/alluxio_plan.h"
#include "cache/keeper.h"
#include "kube/runtime.h"

namespace nodesteward::cache {

// Runs each AlluxioRuntime. It reaches the workers only through a CacheWorkerSet, and sets no finalizer.
class AlluxioController final : public kube::Controller {
 public:
  AlluxioController(kube::Runtime& runtime, Holdings& holdings);

 private:
  using Alluxio = std::shared_ptr<const api::AlluxioRuntime>;

  void reconcile(const std::string& key, kube::WorkQueue::Done done) override;
  void on_caches_changed() override;

  // Followed from the first call, so that a cluster without runtimes is never asked for Fluid's kind.
  kube::Cache<api::Dataset>& datasets();
  // As Holdings::await, for all that the runtime needs.
  std::optional<Problem> await(const api::AlluxioRuntime& alluxio);
  alluxio::View observe(const api::AlluxioRuntime& alluxio);
  void announce_leftovers(const api::AlluxioRuntime& deleted);
  void apply(const Alluxio& alluxio, kube::WorkQueue::Done done);
  void write_status(const Alluxio& alluxio, const alluxio::Plan& plan, const Problem& problem,
                    const kube::WorkQueue::Outcome& next, kube::WorkQueue::Done done);

  Holdings& holdings_;
  kube::Cache<api::AlluxioRuntime>& runtimes_;
  kube::Cache<api::Pod>& pods_;
  kube::Cache<api::Dataset>* datasets_ = nullptr;
  Keeper configuration_keeper_;
  Keeper keeper_;
};

}  // namespace nodesteward::cache
