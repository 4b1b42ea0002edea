#include "cache/set_controller.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "cache/missing_pods.h"
#include "cache/present.h"
#include "cache/rendering.h"
#include "cache/retirement.h"
#include "cache/retirement_record.h"
#include "cache/set_status.h"

namespace nodesteward::cache {
namespace {

using namespace std::chrono_literals;
using api::CacheWorkerSet;

std::set<std::string_view> uids_of(const std::vector<const api::Workload*>& workloads) {
  std::set<std::string_view> uids;
  for (const auto* workload : workloads) uids.insert(workload->meta.uid);
  return uids;
}

kube::Request unlabel(const api::Meta& pod) {
  const Json patch = {{"metadata", {{"uid", pod.uid}, {"labels", {{retire_label, nullptr}}}}}};
  return kube::merge_patch(api::Pod::kind.path_of(pod), patch.dump());
}

}  // namespace

SetController::SetController(kube::Runtime& runtime, Holdings& holdings)
    : Controller(runtime, "caches", "CacheWorkerSet"),
      holdings_(holdings),
      sets_(require<CacheWorkerSet>()),
      pods_(consult<api::Pod>()),
      keeper_(holdings, caller()) {
  sets_.observe([this](const CacheWorkerSet* before, const CacheWorkerSet* after) {
    if (after == nullptr) keeper_.forget(before->meta);
    if (after != nullptr) queue().add(after->meta.key());
  });
  pods_.observe([this](const api::Pod* before, const api::Pod* after) {
    for (const auto* pod : {before, after}) {
      if (pod != nullptr && pod->endpoint) queue().add(pod->meta.key_beside(pod->meta.labels[api::worker_set_label]));
    }
  });
  holdings_.observe([this](std::string_view kind, const std::string& key) {
    if (kind == CacheWorkerSet::kind.name) queue().add(key);
  });
}

void SetController::on_caches_changed() {
  for (const auto& set : sets_.all()) queue().add(set->meta.key());
}

SetView SetController::observe(const CacheWorkerSet& set) {
  SetView view{.set = set,
               .workloads = holdings_.owned_by<api::Workload>(set.meta, WorkloadKind::of(set.type).api_kind()),
               .jobs = holdings_.owned_by<api::Job>(set.meta, api::Job::kind)};
  const auto owners = uids_of(view.workloads);
  for (const auto& pod : pods_.in_namespace(set.meta.in_namespace)) {
    if (pod->endpoint && owners.contains(pod->owner_uid)) view.pods.push_back(pod.get());
  }
  return view;
}

void SetController::reconcile(const std::string& key, kube::WorkQueue::Done done) {
  const auto set = sets_.find(key);
  if (!set || set->meta.deleting || !sets_.fresh()) {
    done(std::nullopt);
    return;
  }
  auto lacking = holdings_.await({&WorkloadKind::of(set->type).api_kind(), &api::Job::kind, &api::Service::kind});
  if (!lacking) lacking = await_cache(pods_);
  if (lacking && !*lacking) {
    done(50ms);
    return;
  }
  auto plan = std::make_shared<SetPlan>(plan_set(observe(*set)));
  if (auto request =
          next_record_write(*set, CacheWorkerSet::kind.path_of(set->meta), set->meta, set->retirements, plan->record)) {
    write(std::move(*request), std::move(done));
  } else if (lacking) {
    plan->is_settled = false;
    // Workloads that cannot be seen must not make us forget which workers have started.
    if (lacking->reason == "CannotList") plan->status.workers = set->status.workers;
    write_status(set, finish_status(*set, *plan, *lacking, wall_now()), 2s, std::move(done));
  } else if (plan->is_irreversible) {
    plan_again(set, done);
  } else {
    apply(set, plan, done);
  }
}

// By the caches a worker that serves may never have started, or a drain that was called off have succeeded.
void SetController::plan_again(const Set& set, const kube::WorkQueue::Done& done) {
  read_afresh(caller(), set->meta, [this, set, done](const Result<Present>& present) {
    if (!present || !present->is_same_set) {
      done(present ? kube::WorkQueue::Outcome(1s) : std::unexpected(present.error()));
      return;
    }
    SetView view{.set = *set, .workloads = observe(*set).workloads};
    for (const auto& job : present->jobs) {
      if (job.owner.uid == set->meta.uid) view.jobs.push_back(&job);
    }
    const auto owners = uids_of(view.workloads);
    for (const auto& pod : present->pods) {
      if (pod.endpoint && owners.contains(pod.owner_uid)) view.pods.push_back(&pod);
    }
    const auto plan = std::make_shared<const SetPlan>(plan_set(view));
    if (const auto& worker = plan->to_retire) {
      retire_labelled(set, plan, *worker, done);
    } else {
      apply(set, plan, done);
    }
  });
}

void SetController::apply(const Set& set, const Plan& plan, const kube::WorkQueue::Done& done) {
  // Beside the rest, since a pod that a webhook will not let us change must not hold up its drain.
  for (const auto& pod : plan->to_unlabel) {
    caller().send(unlabel(pod), [this, key = set->meta.key()](const kube::Reply& reply) {
      if (!reply && reply.error().status != 404) queue().add(key, kube::is_refusal(reply.error()) ? 30s : 1s);
    });
  }
  keeper_.apply(CacheWorkerSet::kind, set->meta, plan->changes,
                [this, set, plan, done](const Keeper::Outcome& outcome) { report(set, plan, outcome, done); });
}

void SetController::report(const Set& set, const Plan& plan, const Keeper::Outcome& outcome,
                           const kube::WorkQueue::Done& done) {
  const auto& problem = outcome.problem ? outcome.problem : plan->problem;
  const auto& shortfall = plan->shortfall;
  if (problem || !shortfall) {
    write_status(set, finish_status(*set, *plan, problem, wall_now()), outcome.for_queue(), done);
    return;
  }
  ask_why_pods_are_missing(caller(), *shortfall, [this, set, plan, outcome, done](const Problem& refusal) {
    write_status(set, finish_status(*set, *plan, refusal, wall_now()), asking_again(outcome.for_queue()), done);
  });
}

void SetController::retire_labelled(const Set& set, const Plan& plan, const std::string& worker,
                                    kube::WorkQueue::Done done) {
  const auto path = Holder::path_for(*set);
  caller().send({.path = path}, [=, this, done = std::move(done)](const kube::Reply& reply) {
    const auto holder = kube::decode_reply<Holder>(reply);
    const auto after = holder ? carry_out({worker}, *set, plan->members, *holder) : failure(holder.error().message);
    if (!after) {
      done(std::unexpected(after.error()));
    } else if (*after == holder->retirements) {
      // The set's watch tells when it has arrived, which for a runtime with a fault may take long.
      apply(set, plan, done);
    } else {
      log::info("{}: retires {}, whose pod has the label {}", set->meta.key(), worker, retire_label);
      write(kube::merge_patch(path, encode_retirements_patch(holder->meta, holder->retirements, *after)), done);
    }
  });
}

void SetController::write_status(const Set& set, api::WorkerSetStatus status, kube::WorkQueue::Outcome outcome,
                                 kube::WorkQueue::Done done) {
  if (status == set->status) {
    done(outcome);
    return;
  }
  auto request = kube::json_patch(CacheWorkerSet::kind.path_of(set->meta) + "/status",
                                  encode_status_patch(set->meta, encode_status(status)));
  caller().send(std::move(request), [this, set, status = std::move(status), outcome = std::move(outcome),
                                     done = std::move(done)](const kube::Reply& reply) {
    for (const auto& event : reply ? news_between(set->status, status) : std::vector<kube::Event>()) {
      log::write(event.is_warning ? log::Level::warn : log::Level::info,
                 fmt::format("{}: {}", set->meta.key(), event.note));
      runtime().events().record(CacheWorkerSet::kind, set->meta, event);
    }
    done(reply || reply.error().status == 404 ? outcome : kube::outcome_of(reply));
  });
}

void SetController::write_metrics(Metrics& metrics) const {
  const auto& states = api::WorkerStatus::state_names;
  for (const auto& set : is_active() ? sets_.all() : api::Objects<CacheWorkerSet>()) {
    for (std::size_t state = 0; state < states.size(); ++state) {
      const auto count = std::ranges::count(set->status.workers, static_cast<api::WorkerStatus::State>(state),
                                            &api::WorkerStatus::state);
      metrics.gauge("nodesteward_cache_workers", "Workers of a set, by state.",
                    {{"namespace", set->meta.in_namespace}, {"set", set->meta.name}, {"state", states.at(state)}},
                    static_cast<double>(count));
    }
  }
}

}  // namespace nodesteward::cache
