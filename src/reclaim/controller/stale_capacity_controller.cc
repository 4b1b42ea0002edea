#include "reclaim/controller/stale_capacity_controller.h"

#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "reclaim/controller/stale_capacity.h"
#include "reclaim/policy/update_threshold.h"

namespace nodesteward::reclaim {

StaleCapacityController::StaleCapacityController(kube::Manager& manager)
    : Controller(manager, "withdrawal", "reclaim on node"),
      nodes_(watch_required<api::Node>()),
      pods_(watch_required<api::Pod>()),
      reports_(watch_required<api::NodeReport>()),
      heartbeats_(watch_optional<api::NodeHeartbeat>()) {
  nodes_.observe([this](const api::Node* before, const api::Node* after) { on_node(before, after); });
  reports_.observe([this](const api::NodeReport* before, const api::NodeReport* after) {
    const auto times = [](const api::NodeReport& of) { return std::pair(of.observed_at, of.last_heard()); };
    if (after == nullptr || (before != nullptr && times(*before) == times(*after))) return;
    if (const auto node = reclaiming_.find(after->meta.name); node != reclaiming_.end()) {
      node->second = {Clock::now()};
      queue().add(node->first);
    }
  });
  pods_.observe([this](const api::Pod* before, const api::Pod* after) {
    count_pod(before, -1);
    count_pod(after, 1);
  });
}

void StaleCapacityController::on_node(const api::Node* before, const api::Node* after) {
  if (after == nullptr || !lends(*after)) {
    if (before != nullptr) reclaiming_.erase(before->meta.name);
    return;
  }
  const auto& name = after->meta.name;
  if (before == nullptr || !reclaiming_.contains(name) ||
      before->meta.annotations[api::reclaimed_at_annotation] != after->meta.annotations[api::reclaimed_at_annotation])
    reclaiming_[name] = {Clock::now()};
  queue().add(name);
}

void StaleCapacityController::count_pod(const api::Pod* pod, int times) {
  if (pod == nullptr || pod->node.empty() || pod->has_ended) return;
  const auto amounts = reclaimed(pod->requests);
  if (amounts == api::Amounts()) return;
  auto& requested = requested_[pod->node];
  requested += {times * amounts.cpu, times * amounts.memory};
  if (requested == api::Amounts()) requested_.erase(pod->node);
  if (reclaiming_.contains(pod->node)) queue().add(pod->node);
}

void StaleCapacityController::on_informers_changed() {
  const bool was_live = std::exchange(is_live_, nodes_.live() && pods_.live() && reports_.live());
  const bool saw_heartbeats = std::exchange(sees_heartbeats_, heartbeats_.live());
  if (!is_live_ || (was_live && (saw_heartbeats || !sees_heartbeats_))) return;
  // The time that the watches or the API server were down does not count as silence.
  for (auto& [name, reclaiming] : reclaiming_) {
    if (!reclaiming.was_reported) reclaiming.seen_at = Clock::now();
    queue().add(name);
  }
}

void StaleCapacityController::reconcile(const std::string& name, kube::WorkQueue::Done done) {
  using Action = StaleCapacityAction::Action;
  const auto node = nodes_.find(name);
  const auto reclaiming = reclaiming_.find(name);
  if (!node || reclaiming == reclaiming_.end() || !is_live_) {
    done(std::nullopt);
    return;
  }
  const auto requested = requested_.contains(name) ? requested_.at(name) : api::Amounts();
  const auto silence = std::chrono::floor<Duration>(Clock::now() - reclaiming->second.seen_at);
  const auto [action, next_check] =
      decide_stale_capacity(*node, reports_.find(name).get(), requested, silence, sees_heartbeats_);
  if (action == Action::keep) {
    done(next_check);
    return;
  }
  const bool hides = action == Action::hide;
  auto patch = !hides            ? api::encode_stale_capacity_patch(node->meta)
               : can_hide(*node) ? encode_hide_patch(node->meta)
                                 : api::encode_advertise_patch(node->meta, requested, std::nullopt);
  auto note = hides ? fmt::format("the agent has not reported for {}, so no more batch pods are scheduled on the node",
                                  format_duration(silence))
                    : "the agent has reclaim turned off, so the node's reclaimed resources are removed";
  client().send(
      kube::merge_patch(api::Node::kind.path(name) + "/status", std::move(patch)),
      [this, node, hides, note = std::move(note), done = std::move(done)](const kube::Reply& reply) {
        const auto known = reclaiming_.find(node->meta.name);
        // Under an old kubelet the amounts are lowered again as each pod ends, which needs no new Event.
        if (reply && (!hides || known == reclaiming_.end() || !std::exchange(known->second.was_reported, true))) {
          ++withdrawals_;
          log::info("removed the advertised capacity of node {}: {}", node->meta.name, note);
          manager().events().record(api::Node::kind, node->meta, {"OfferWithdrawn", "Withdraw", note, hides});
        }
        done(kube::outcome_of(reply));
      });
}

void StaleCapacityController::write_metrics(Metrics& metrics) const {
  metrics.counter("nodesteward_reclaim_withdrawals_total", "Removals of reclaimed resources that no agent maintained.",
                  {}, static_cast<double>(withdrawals_));
}

}  // namespace nodesteward::reclaim
