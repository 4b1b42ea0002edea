#include "cache/set_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cache/drain_job.h"
#include "cache/rendering.h"
#include "cache/retirement.h"

namespace nodesteward::cache {
namespace {

using State = api::WorkerStatus::State;

bool is_ready(const api::Pod* pod) { return pod != nullptr && !pod->meta.deleting && pod->endpoint->is_ready; }

class Planner {
 public:
  explicit Planner(const SetView& view)
      : view_(view),
        set_(view.set),
        name_(set_.meta.name),
        kind_(WorkloadKind::of(set_.type)),
        retired_(kind_.workers_named(name_, set_.retirements.effective())),
        template_hash_(template_hash(set_)) {
    plan_.members = kind_.members(view, retired_);
    auto wish = kind_.wish(name_, set_.retirements.replicas, retired_, plan_.members);
    wanted_ = std::move(wish.workers);
    plan_.problem = std::move(wish.problem);
    for (const auto* pod : view.pods) {
      const auto*& known = pods_[kind_.worker_of(*pod)];
      if (known == nullptr || known->meta.deleting) known = pod;
    }
    pods_.erase("");
  }

  SetPlan plan() && {
    describe_workers();
    read_labels();
    check_spec();
    try {
      const auto next = kind_.next_members(name_, wanted_, plan_.members, drain());
      plan_.changes.manifests.push_back(render_service(set_));
      kind_.render(view_, next, retired_, plan_.changes);
      roll();
    } catch (const Json::exception& error) {
      const std::string_view what = error.what();
      plan_.changes = {};
      plan_.problem = {"InvalidSpec", fmt::format("a value in template or drain has the wrong type:{}",
                                                  what.substr(what.find(']') + 1))};
    }
    for (auto& [name, worker] : workers_) plan_.status.workers.push_back(std::move(worker));
    return std::move(plan_);
  }

 private:
  const api::Pod* pod_of(const std::string& worker) const {
    const auto found = pods_.find(worker);
    return found == pods_.end() ? nullptr : found->second;
  }

  void complain(std::string reason, std::string message) {
    if (!plan_.problem) plan_.problem = {std::move(reason), std::move(message)};
  }

  void describe(const std::string& name) {
    const auto* pod = pod_of(name);
    const auto* before = set_.status.find(name);
    const bool is_member = plan_.members.contains(name);
    api::WorkerStatus worker{.name = name,
                             .state = !is_member && !wanted_.contains(name) ? State::stopping
                                      : is_ready(pod)                       ? State::ready
                                                                            : State::starting,
                             .has_started = is_member && before != nullptr && before->has_started};
    if (pod != nullptr) {
      worker.pod = pod->meta.name;
      worker.node = pod->node;
      worker.address = pod->endpoint->address;
      worker.has_started |= is_member && (pod->endpoint->is_ready || pod->running_since);
      if (pod->unschedulable) worker.message = "no node fits its pod";
    }
    workers_[name] = std::move(worker);
  }

  void describe_workers() {
    for (const auto* names : {&wanted_, &plan_.members}) {
      for (const auto& name : *names) describe(name);
    }
    for (const auto& [name, pod] : pods_) describe(name);

    auto& status = plan_.status;
    status.observed_generation = set_.meta.generation;
    status.selector = fmt::format("{}={}", api::worker_set_label, name_);
    status.desired = std::ssize(wanted_);
    plan_.is_settled = kind_.counts_replicas() || (!view_.workloads.empty() && view_.workloads.front()->is_observed);
    if (!kind_.counts_replicas() && !view_.workloads.empty()) {
      const auto leaving = std::ssize(plan_.members) - std::ssize(wanted_);
      status.desired = std::max(status.desired, view_.workloads.front()->desired_pods - leaving);
    }
    for (const auto& [name, pod] : pods_) {
      status.replicas += pod->meta.deleting ? 0 : 1;
      status.ready += wanted_.contains(name) && is_ready(pod) ? 1 : 0;
      status.updated += wanted_.contains(name) && !pod->meta.deleting && !is_outdated(*pod) ? 1 : 0;
    }
    std::ranges::copy_if(retired_, std::back_inserter(status.retired),
                         [&](const auto& name) { return !workers_.contains(name); });
  }

  void read_labels() {
    for (const auto& [name, pod] : pods_) {
      if (!pod->meta.labels.has(retire_label)) continue;
      if (retired_.contains(name)) {
        plan_.to_unlabel.push_back(pod->meta);
      } else if (const auto done = carry_out({name}, set_, plan_.members, set_.retirements); !done) {
        if (!pod->meta.deleting) complain(std::string(Wish::refused), done.error().message);
      } else if (!plan_.to_retire) {
        plan_.to_retire = name;
      }
    }
  }

  void check_spec() {
    for (const auto& entry : set_.retirements.listed) {
      const bool is_pod = std::ranges::any_of(view_.pods, [&](const auto* pod) { return pod->meta.name == entry; });
      if (!kind_.worker_named(name_, entry) || (is_pod && !kind_.counts_replicas())) {
        complain("UnknownWorker",
                 fmt::format("{} in spec.retire is no worker's name; write {}", quote(entry),
                             kind_.counts_replicas() ? "one like " + worker_name(name_, 1) : "its node's"));
      }
    }
    if (has_other_claims()) {
      complain("ClaimsChanged",
               "volumeClaimTemplates differs from what the running workers were made with, and a "
               "StatefulSet cannot change it; no pod is updated until it is as it was");
    }
  }

  bool has_other_claims() const {
    const auto hash = claims_hash(set_);
    return std::ranges::any_of(view_.workloads, [&](const auto* workload) {
      const auto* made_with = workload->meta.annotations.find(claims_hash_annotation);
      return workload->replicas > 0 && made_with != nullptr && *made_with != hash;
    });
  }

  // From the ends inwards, as a plain StatefulSet must give them up.
  std::vector<std::string> leaving() const {
    std::vector<std::string> names;
    std::ranges::set_difference(plan_.members, wanted_, std::back_inserter(names), api::NaturalOrder());
    const auto above =
        wanted_.empty() ? names.begin() : std::ranges::upper_bound(names, *wanted_.begin(), api::NaturalOrder());
    std::reverse(above, names.end());
    return names;
  }

  const api::Job* job_for(const api::Pod* pod) const {
    if (pod == nullptr) return nullptr;
    const auto found =
        std::ranges::find(view_.jobs, drain_job_name(set_, *pod), [](const auto* job) { return job->meta.name; });
    return found == view_.jobs.end() ? nullptr : *found;
  }

  // Returns the workers that are to go, but may not yet.
  Names drain() {
    const auto skipped = kind_.workers_named(name_, set_.retirements.skip_drain);
    Names must_stay;
    std::set<const api::Job*> current;
    std::vector<std::string> in_line;
    for (const auto& name : leaving()) {
      auto& worker = workers_[name];
      const auto* pod = pod_of(name);
      const auto* job = job_for(pod);
      const bool needs_none =
          set_.drain.empty() || !worker.has_started || (retired_.contains(name) && skipped.contains(name));
      if (needs_none || (job != nullptr && job->end && job->end->type == "Complete")) {
        worker.state = State::stopping;
        continue;
      }
      must_stay.insert(name);
      current.insert(job);
      describe_drain(worker, pod, job);
      is_draining_ |= worker.state == State::draining;
      if (job == nullptr && can_be_reached(pod)) in_line.push_back(name);
    }
    drop_stale_jobs(current);
    // One at a time, so that the workers that stay take one worker's load at once.
    for (const auto& name : in_line) {
      if (!is_draining_) start_drain(name, must_stay);
    }
    return must_stay;
  }

  static bool can_be_reached(const api::Pod* pod) {
    return pod != nullptr && !pod->meta.deleting && !pod->endpoint->address.empty();
  }

  void describe_drain(api::WorkerStatus& worker, const api::Pod* pod, const api::Job* job) const {
    const auto skip =
        fmt::format("`nodesteward cache retire {} {} -n {} --skip-drain`", name_, worker.name, set_.meta.in_namespace);
    if (job == nullptr) {
      worker.state = State::waiting;
      worker.message = can_be_reached(pod) ? "it waits for another worker's drain"
                                           : "it has no running pod to drain. It goes without a drain by " + skip;
    } else if (!job->end) {
      worker.state = State::draining;
      worker.message = "the Job " + job->meta.name + " drains it";
    } else {
      worker.state = State::drain_failed;
      worker.message = api::shortened(fmt::format(
          "it stays, because the Job {0} {1}. See `kubectl logs job/{0} -n {3}`. Delete the Job to try again, or let "
          "the worker go without a drain by {2}",
          job->meta.name, job->end->reason == "DeadlineExceeded" ? "timed out" : "failed: " + job->end->message, skip,
          set_.meta.in_namespace));
    }
  }

  void start_drain(const std::string& name, Names must_stay) {
    const auto members_now = kind_.next_members(name_, wanted_, plan_.members, must_stay);
    must_stay.erase(name);
    // It would fill again while it waits behind a worker that cannot go.
    if (kind_.next_members(name_, wanted_, plan_.members, must_stay).contains(name)) return;
    std::vector<std::string> peers;
    for (const auto& peer : wanted_) {
      if (is_ready(pod_of(peer))) peers.push_back(pod_of(peer)->endpoint->address);
    }
    if (peers.empty() && std::ranges::any_of(wanted_, [&](const auto& peer) { return members_now.contains(peer); })) {
      workers_[name].message = "it waits until a worker that stays is ready to take its data";
      return;
    }
    auto job = render_drain_job(set_, name, *pod_of(name), peers);
    workers_[name].message = "its drain is about to start";
    plan_.changes.manifests.push_back(std::move(job));
    is_draining_ = true;
  }

  // Jobs that have ended stay for their logs, unless their result could pass for that of a later drain.
  void drop_stale_jobs(const std::set<const api::Job*>& current) {
    std::set<const api::Job*> called_off;
    for (const auto& name : view_.jobs.empty() ? Names() : wanted_) called_off.insert(job_for(pod_of(name)));
    for (const auto* job : view_.jobs) {
      if (!job->meta.deleting && !current.contains(job) && (!job->end || called_off.contains(job)))
        plan_.changes.removals.push_back({&api::Job::kind, job->meta});
    }
  }

  bool is_outdated(const api::Pod& pod) const {
    return pod.meta.annotations[template_hash_annotation] != template_hash_;
  }

  // Replaces one outdated pod: the last, if all the others serve, or one that serves nobody.
  void roll() {
    const bool workloads_are_current = std::ranges::all_of(view_.workloads, [&](const auto* workload) {
      return workload->is_observed && workload->meta.annotations[template_hash_annotation] == template_hash_;
    });
    if (!set_.rolls_updates || is_draining_ || plan_.to_retire || !workloads_are_current || has_other_claims()) return;
    // While the new template has yet to prove itself, a warm worker is not lost to it over a failed probe.
    const bool is_unproven = std::ranges::any_of(wanted_, [&](const auto& name) {
      const auto* pod = pod_of(name);
      return pod == nullptr || pod->meta.deleting || (!is_outdated(*pod) && !is_ready(pod));
    });
    const api::Pod* chosen = nullptr;
    for (const auto& name : wanted_) {
      const auto* pod = pod_of(name);
      if (pod == nullptr || pod->meta.deleting || !is_outdated(*pod)) continue;
      if (is_ready(pod) ? plan_.status.ready >= plan_.status.desired : !pod->running_since || !is_unproven)
        chosen = pod;
    }
    if (chosen != nullptr) plan_.changes.removals.push_back({&api::Pod::kind, chosen->meta});
  }

  const SetView& view_;
  const api::CacheWorkerSet& set_;
  const std::string& name_;
  const WorkloadKind& kind_;
  Names retired_;
  std::string template_hash_;
  Names wanted_;
  std::map<std::string, const api::Pod*, api::NaturalOrder> pods_;
  std::map<std::string, api::WorkerStatus, api::NaturalOrder> workers_;
  bool is_draining_ = false;
  SetPlan plan_;
};

}  // namespace

SetPlan plan_set(const SetView& view) { return Planner(view).plan(); }

}  // namespace nodesteward::cache
