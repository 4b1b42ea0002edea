#include "cache/drain_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "cache/drain_job.h"

namespace nodesteward::cache {

namespace {

using State = api::WorkerStatus::State;

class DrainPlanner {
 public:
  DrainPlanner(const SetView& view, const Crew& crew, WorkerStatuses& workers, Changes& changes)
      : view_(view),
        set_(view.set),
        name_(set_.meta.name),
        crew_(crew),
        wanted_(crew.wish.workers),
        workers_(workers),
        changes_(changes) {}

  DrainPlan plan() && {
    const auto skipped = crew_.kind.workers_named(name_, set_.retirements.skip_drain);
    std::set<const api::Job*> current;
    std::vector<std::string> in_line;
    for (const auto& name : leaving()) {
      auto& worker = workers_[name];
      const auto* pod = crew_.pod_of(name);
      const auto* job = job_for(pod);
      const bool needs_none =
          set_.drain.empty() || !worker.has_started || (crew_.ordered.retired.contains(name) && skipped.contains(name));
      if (needs_none || (job != nullptr && job->end && job->end->type == "Complete")) {
        worker.state = State::stopping;
        continue;
      }
      plan_.must_stay.insert(name);
      current.insert(job);
      describe_drain(worker, pod, job);
      plan_.is_draining |= worker.state == State::draining;
      if (job == nullptr && can_be_reached(pod)) in_line.push_back(name);
    }
    drop_stale_jobs(current);
    // One at a time, so that the workers that stay take one worker's load at once.
    for (const auto& name : in_line) {
      if (!plan_.is_draining) start_drain(name);
    }
    return std::move(plan_);
  }

 private:
  // From the ends inwards, as a plain StatefulSet must give them up.
  std::vector<std::string> leaving() const {
    std::vector<std::string> names;
    std::ranges::set_difference(crew_.members, wanted_, std::back_inserter(names), api::NaturalOrder());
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

  void start_drain(const std::string& name) {
    auto must_stay = plan_.must_stay;
    const auto members_now = crew_.kind.next_members(name_, wanted_, crew_.members, must_stay);
    must_stay.erase(name);
    // It would fill again while it waits behind a worker that cannot go.
    if (crew_.kind.next_members(name_, wanted_, crew_.members, must_stay).contains(name)) return;
    std::vector<std::string> peers;
    for (const auto& peer : wanted_) {
      if (is_ready(crew_.pod_of(peer))) peers.push_back(crew_.pod_of(peer)->endpoint->address);
    }
    if (peers.empty() && std::ranges::any_of(wanted_, [&](const auto& peer) { return members_now.contains(peer); })) {
      workers_[name].message = "it waits until a worker that stays is ready to take its data";
      return;
    }
    auto job = render_drain_job(set_, name, *crew_.pod_of(name), peers);
    workers_[name].message = "its drain is about to start";
    changes_.manifests.push_back(std::move(job));
    plan_.is_draining = true;
  }

  // Jobs that have ended stay for their logs, unless their result could pass for that of a later drain.
  void drop_stale_jobs(const std::set<const api::Job*>& current) {
    std::set<const api::Job*> called_off;
    for (const auto& name : view_.jobs.empty() ? Names() : wanted_) called_off.insert(job_for(crew_.pod_of(name)));
    for (const auto* job : view_.jobs) {
      if (!job->meta.deleting && !current.contains(job) && (!job->end || called_off.contains(job)))
        changes_.removals.push_back({&api::Job::kind, job->meta});
    }
  }

  const SetView& view_;
  const api::CacheWorkerSet& set_;
  const std::string& name_;
  const Crew& crew_;
  const Names& wanted_;
  WorkerStatuses& workers_;
  Changes& changes_;
  DrainPlan plan_;
};

}  // namespace

DrainPlan plan_drains(const SetView& view, const Crew& crew, WorkerStatuses& workers, Changes& changes) {
  return DrainPlanner(view, crew, workers, changes).plan();
}

}  // namespace nodesteward::cache
