#include "cordon/cordon_controller.h"

#include <algorithm>

#include "cordon/disruption_blockers.h"
#include "cordon/node_annotations.h"
#include "cordon/status.h"
#include "snapshot/from_informers.h"

namespace nodesteward::cordon {
namespace {

using namespace std::chrono_literals;

// Usage is read at least this often, so that the Hot rule reacts soon and no burst hides between two checks.
constexpr Duration slowest_check = 1min;
// Nodes change in bursts, and only a pending pod cannot wait.
constexpr Duration gather_changes = 100ms;
constexpr Duration follow_up = 1s;
constexpr Duration least_jump = 30s;
// Each change keeps the pod's old version in memory, and adds to the time that the next pending pod waits.
constexpr std::size_t pod_changes_per_plan = 1000;
constexpr std::size_t max_pod_changes = 20 * pod_changes_per_plan;

// Reclaimed resources change all the time, and concern only batch pods. Volumes change with pods, which are watched.
api::Node without_noise(api::Node node) {
  node.meta.version.clear();
  node.capacity = {};
  node.attached_volumes.clear();
  if (lends(node)) node.meta.annotations.set(api::reclaimed_at_annotation, "");
  std::erase_if(node.allocatable.others,
                [](const auto& entry) { return entry.first.starts_with(api::reclaimed_prefix); });
  return node;
}

bool spec_changed(const auto* before, const auto* after) {
  return before == nullptr || after == nullptr || before->meta.generation != after->meta.generation;
}

std::optional<Duration> check_interval(const api::Objects<api::CordonPolicy>& policies) {
  if (policies.empty()) return std::nullopt;
  Duration interval = slowest_check;
  for (const auto& policy : policies) interval = std::min(interval, policy->spec.check_interval);
  return interval;
}

}  // namespace

CordonController::CordonController(kube::Manager& manager, const std::optional<api::CordonPolicy>& environment_policy)
    : Controller(manager, "cordoning", "cordoning"),
      environment_policy_(environment_policy ? std::make_shared<api::CordonPolicy>(*environment_policy) : nullptr),
      nodes_(watch_required<api::Node>()),
      pods_(watch_required<api::Pod>()),
      essentials_(snapshot::start_core_informers(manager.informers())),
      planner_(manager.loop()),
      usage_(manager.loop(), client(), [this] { plan_soon(); }),
      writer_(client(), manager.events(), nodes_),
      evictor_(client(), manager.events()),
      status_(client(), manager.events(), [this] { plan_soon(replan_delay()); }) {
  auto& informers = manager.informers();
  watch_optional(essentials_);
  watch_optional<api::NodeHeartbeat>();
  watch_optional(snapshot::start_scheduling_informers(informers));
  nodes_.observe([this](const auto* before, const auto* after) { on_node(before, after); });
  pods_.observe_shared([this](const auto& before, const auto& after) {
    record({before, after});
    on_pod(before.get(), after.get());
  });
  watch_required<api::CordonPolicy>().observe([this](const auto* before, const auto* after) {
    if (spec_changed(before, after)) plan_soon();
  });
  watch_optional<api::DaemonSetScheduling>().observe([this](const auto* before, const auto* after) {
    if (has_cordons_ && spec_changed(before, after)) plan_soon(gather_changes);
  });
  // A cordoned node may come to fit a pending pod's profile.
  informers.of<api::NodeReport>().observe([this](const auto* before, const auto* after) {
    if (has_cordons_ && after != nullptr && (before == nullptr || before->inventory != after->inventory))
      plan_soon(gather_changes);
  });
  if (auto* profiles = informers.find<api::ClaimProfile>()) {
    watch_optional({profiles, &informers.of<api::ResourceClaim>(), &informers.of<api::ClaimTemplate>()});
    profiles->observe([this](const auto* before, const auto* after) {
      if (has_cordons_ && after != nullptr &&
          (before == nullptr || before->status.revisions != after->status.revisions))
        plan_soon(gather_changes);
    });
  }
}

void CordonController::on_activated() {
  ++term_;
  leading_since_ = wall_now();
  booted_at_ = leading_since_ - since_boot();
  history_ = recall(manager().informers().of<api::CordonPolicy>().all(), leading_since_);
  usage_.reset();
  writer_.reset();
  evictor_.reset();
  status_.reset();
  has_cordons_ = true;
  plan_soon();
}

void CordonController::on_node(const api::Node* before, const api::Node* after) {
  const auto& name = kube::either(before, after).meta.name;
  if (after == nullptr || !is_our_cordon(*after) || !evictions_mean_drain(*after)) foreign_evictions_.erase(name);
  if (after == nullptr) history_.idle_since.erase(name);
  if (writer_.awaits(name)) {
    plan_soon();
  } else if (before == nullptr || after == nullptr || without_noise(*before) != without_noise(*after)) {
    plan_soon(gather_changes);
  }
}

void CordonController::on_pod(const api::Pod* before, const api::Pod* after) {
  const api::Pod& pod = kube::either(before, after);
  const auto node = pod.node.empty() ? nullptr : nodes_.find(pod.node);
  if (node && is_our_cordon(*node)) {
    const bool newly_evicted = after != nullptr && after->evicted_at && before != nullptr && !before->evicted_at;
    // A follower cannot tell the leader's evictions from others', nor can a new leader those from before its time.
    const bool could_be_own =
        read_marks(*node).drain_started_at &&
        (!is_active() || evictor_.may_have_evicted(pod) || pod.evicted_at.value_or(WallTime()) <= leading_since_);
    if (newly_evicted && !could_be_own && kubectl_would_drain(pod) && evictions_mean_drain(*node))
      foreign_evictions_[pod.node] = pod.meta.key();
    if (newly_evicted || before == nullptr || after == nullptr || before->node != after->node)
      plan_soon(gather_changes);
  }
  if (after == nullptr) evictor_.forget(pod);

  const bool was_waiting = before != nullptr && before->unschedulable;
  const bool is_waiting = after != nullptr && after->unschedulable;
  if (has_cordons_ && (is_waiting || was_waiting)) plan_soon(is_waiting && !was_waiting ? 0ms : gather_changes);
}

void CordonController::record(scheduling::PodChange change) {
  // Taken out first, so that an exception cannot leave a list with a gap.
  auto changes = std::exchange(pod_changes_, std::nullopt);
  if (!changes || !is_active() || changes->size() == max_pod_changes) return cache_.reset();
  changes->push_back(std::move(change));
  if (changes->size() == pod_changes_per_plan) plan_soon(replan_delay());
  pod_changes_ = std::move(changes);
}

Inputs CordonController::gather_inputs() {
  // A jump of the cluster's clock must not count as idle time.
  const WallTime booted = wall_now() - since_boot();
  if (std::chrono::abs(booted - std::exchange(booted_at_, booted)) > least_jump) history_.idle_since.clear();
  Inputs inputs{.snapshot = snapshot::take_without_pods(manager().informers()), .now = wall_now(), .history = history_};
  auto& policies = inputs.snapshot.policies;
  const auto is_stored = [&](const auto& policy) { return policy->meta.name == environment_policy_->meta.name; };
  if (environment_policy_ && std::ranges::none_of(policies, is_stored)) policies.push_back(environment_policy_);
  usage_.set_interval(check_interval(policies));
  inputs.snapshot.metrics = usage_.metrics();
  // Without its heartbeat, a report could start an idle timer in the past.
  const auto& heartbeats = manager().informers().of<api::NodeHeartbeat>();
  const auto& problem = heartbeats.problem();
  inputs.has_read_usage = usage_.has_read() && (heartbeats.fresh() || (problem && problem->status == 403));
  inputs.unconfirmed = writer_.unconfirmed_nodes();
  inputs.is_current = std::ranges::all_of(essentials_, &kube::Reflector::live);
  inputs.foreign_evictions = foreign_evictions_;
  inputs.unwritable = writer_.unwritable_nodes();
  return inputs;
}

void CordonController::reconcile(const std::string& /*key*/, kube::WorkQueue::Done done) {
  if (!writer_.is_caught_up() || planner_.busy()) return done(follow_up);
  auto inputs = std::make_shared<Inputs>(gather_inputs());
  auto changes = std::exchange(pod_changes_, std::vector<scheduling::PodChange>());
  auto kept = std::exchange(cache_, nullptr);
  if (!changes) kept.reset();
  if (!kept) inputs->snapshot.pods = pods_.all();
  planner_.run([this, term = term_, done = std::move(done), inputs, kept, changes = std::move(changes)]() -> Callback {
    const Time started = Clock::now();
    const auto cache = kept ? kept : std::make_shared<PlannerCache>(inputs->snapshot.pods);
    if (kept && changes) std::ranges::for_each(*changes, [&](const auto& change) { cache->pods().apply(change); });
    return [this, term, done, inputs, cache, plan = std::make_shared<const Plan>(make_plan(*inputs, *cache)),
            took = Clock::now() - started] {
      cache_ = cache;
      last_plan_took_ = took;
      if (term == term_ && is_active()) apply(*inputs, *plan, done);
    };
  });
}

void CordonController::apply(const Inputs& inputs, const Plan& plan, const kube::WorkQueue::Done& done) {
  history_ = plan.history;
  has_cordons_ = std::ranges::any_of(plan.decisions, [](const Decision& decision) {
    return decision.node->is_cordoned() || decision.action == Action::cordon;
  });
  if (observer_) observer_(inputs, plan);
  // If the informer is still behind, its next event triggers a plan sooner.
  if (writer_.write(plan, [this, done] { done(writer_.is_caught_up() ? 0ms : follow_up); })) return;

  for (const auto& decision : plan.decisions) {
    // Someone may have taken the node over, or uncordoned it, during the plan.
    if (decision.evictions.empty() || nodes_.find(decision.node->meta.name) != decision.node ||
        foreign_evictions_.contains(decision.node->meta.name))
      continue;
    if (const auto* policy = find_by_key(inputs.snapshot.policies, decision.policy))
      evictor_.evict(decision, policy->meta);
  }
  if (inputs.has_read_usage || plan.policies.empty()) status_.report(inputs, plan);
  const bool plans_again = plan.expects_change || !inputs.unwritable.empty() || !inputs.unconfirmed.empty();
  done(plans_again ? std::optional(replan_delay()) : std::nullopt);
}

// In a large cluster the follow-ups slow down, so that planning cannot take a whole core.
Duration CordonController::replan_delay() const {
  return std::max(follow_up, std::chrono::ceil<Duration>(10 * last_plan_took_));
}

void CordonController::write_metrics(Metrics& metrics) const {
  writer_.write_metrics(metrics);
  evictor_.write_metrics(metrics);
  if (!is_active()) return;
  status_.write_metrics(metrics);
  metrics.gauge("nodesteward_cordon_plan_seconds", "How long the last plan took.", {},
                std::chrono::duration<double>(last_plan_took_).count());
}

}  // namespace nodesteward::cordon
