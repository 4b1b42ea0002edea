#include "cordon/plan_state.h"

#include <fmt/compile.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "cordon/env_policy.h"

namespace nodesteward::cordon {
namespace {

// Two missed scrapes or reports, and some skew between clocks.
constexpr std::chrono::minutes stale_after{3};
constexpr std::chrono::minutes longest_startup{5};

}  // namespace

void Load::add(const Load& more, int times) {
  cpu += times * more.cpu;
  memory += times * more.memory;
  cpu_capacity += times * more.cpu_capacity;
  memory_capacity += times * more.memory_capacity;
}

std::string Load::text() const {
  return fmt::format(FMT_COMPILE("CPU {}%, memory {}%"), whole_cpu_percent(), whole_memory_percent());
}

PlanState::PlanState(const Inputs& given, PlannerCache& cache)
    : inputs(given), now(given.now), cluster(given.snapshot, cache.pods(), cache.initial_nodes()), cache_(cache) {
  static const NodeAnnotations no_annotations;
  const std::string_view usage_problem =
      inputs.snapshot.metrics ? "no usage in metrics.k8s.io" : "no usage from a NodeReport or a metrics server";
  decisions.reserve(cluster.size());
  nodes.reserve(cluster.size());
  for (const NodeIndex index : cluster.indices()) {
    read_ahead(index);
    // The count of a Node's owners lies just before its name.
    if (index + nodes_ahead < cluster.size()) scheduling::prefetch(&name(index + nodes_ahead));
    const NodeSummary& known = summary(index);
    const NodeAnnotations& annotations = known.has_annotations ? known.annotations : no_annotations;
    const bool is_on = known.is_ready && known.power == api::PowerState::on;
    decisions.emplace_back().node = inputs.snapshot.nodes[index];
    nodes.push_back({.decision = decisions.back(),
                     .annotations = annotations,
                     .reopened_at = annotations.reopened_at,
                     .is_ready = is_on,
                     .is_up = is_on && known.startup_taint == nullptr,
                     .is_out_of_service = known.is_out_of_service,
                     .allocatable_cpu = known.allocatable_cpu,
                     .allocatable_memory = known.allocatable_memory,
                     .is_virtual = known.is_virtual,
                     .power = known.power,
                     .has_failed_to_boot = known.has_failed_to_boot,
                     .usage_problem = usage_problem});
  }
  assign_policies();
  assign_usage();
}

void PlanState::assign_policies() {
  auto objects = inputs.snapshot.policies;
  std::ranges::sort(objects, {}, [](const auto& object) {
    const auto& meta = object->meta;
    return std::tuple(meta.name == environment_policy_name, meta.created, std::string_view(meta.name));
  });
  for (const auto& object : objects) {
    PolicyNodes& policy = policies.emplace_back(PolicyNodes{{.policy = object}});
    if (!object->problem.empty() || object->meta.deleting) continue;
    for (const NodeIndex index : cluster.indices()) {
      if (!object->spec.node_selector.matches(node(index).meta.labels)) continue;
      NodeState& entry = nodes[index];
      if (entry.policy != nullptr) {
        policy.outcome.older_policies.insert(entry.policy->name());
        continue;
      }
      entry.policy = &policy;
      entry.decision.policy = policy.name();
      entry.is_control_plane = summary(index).is_control_plane;
      if (!entry.is_virtual && !entry.is_control_plane) policy.workers.push_back(index);
    }
    policy.min_schedulable = object->spec.min_schedulable_at(now);
    policy.groups = group_nodes(cluster, cache_, policy.workers, object->spec);
  }
}

void PlanState::assign_usage() {
  // The lists have the order of the nodes, so the next node is usually the one.
  NodeIndex next = 0;
  const auto find = [&](const std::string& wanted) {
    const auto index = next < nodes.size() && name(next) == wanted ? std::optional(next) : cluster.find_node(wanted);
    if (index) next = *index + 1;
    if (next + nodes_ahead < nodes.size()) scheduling::prefetch(&name(next + nodes_ahead));
    return index;
  };
  const auto take = [&](std::optional<NodeIndex> index, const std::optional<api::UsageSample>& sample,
                        Duration grace = {}) {
    if (!index || !sample) return;
    NodeState& entry = nodes[*index];
    if (entry.allocatable_cpu == 0 || entry.allocatable_memory == 0) {
      entry.usage_problem = "node reports no allocatable CPU or memory";
    } else if (now - sample->taken > stale_after + grace || sample->taken - now > stale_after) {
      entry.stale_sample = sample->taken;
    } else {
      entry.usage = sample;
    }
  };
  if (!inputs.has_read_usage) return;
  const auto& metrics = inputs.snapshot.metrics;
  if (metrics) {
    for (const auto& item : *metrics) take(find(item->node), item->usage);
  }
  const auto& reports = inputs.snapshot.reports;
  for (std::size_t position = 0; position < reports.size(); ++position) {
    if (position + nodes_ahead < reports.size()) {
      const auto& later = *reports[position + nodes_ahead];
      scheduling::prefetch(&later.meta.name);
      scheduling::prefetch(&later.usage);
      scheduling::prefetch(&later.reclaim);
    }
    const auto& report = reports[position];
    const auto& reclaim = report->reclaim;
    if (!reclaim || reclaim->mode == api::ReclaimReport::dry_run) {
      if (!metrics) take(find(report->meta.name), report->usage, report->unseen_heartbeats());
      continue;
    }
    // Both sources include batch pods, which would keep a node busy and trigger the Hot rule.
    const auto index = find(report->meta.name);
    if (!index) continue;
    nodes[*index].usage.reset();
    nodes[*index].stale_sample.reset();
    nodes[*index].usage_problem = "the agent has not measured the online pods' usage";
    if (const auto& online = reclaim->online_usage)
      take(index, api::UsageSample{report->last_heard(), online->cpu, online->memory}, report->unseen_heartbeats());
  }
}

const api::CordonSpec& PlanState::spec_of(NodeIndex index) const {
  static const api::CordonSpec defaults;
  return nodes[index].policy != nullptr ? nodes[index].policy->spec() : defaults;
}

Availability PlanState::availability(NodeIndex index) const {
  const auto power = nodes[index].power;
  if (power == api::PowerState::on) return is_ready(index) ? Availability::ready : Availability::down;
  if (power == api::PowerState::powering_off) return Availability::powering_off;
  return power == api::PowerState::off ? Availability::off : Availability::booting;
}

bool PlanState::is_schedulable(NodeIndex index) const {
  if (!is_ready(index) || cluster.is_cordoned(index) || nodes[index].is_virtual || nodes[index].is_out_of_service)
    return false;
  // A node that was uncordoned while still starting must count, or another one would be uncordoned too.
  const auto& reopened = nodes[index].reopened_at;
  return is_up(index) || (reopened && now - *reopened < longest_startup);
}

std::size_t PlanState::count_schedulable(std::span<const NodeIndex> among) const {
  return std::ranges::count_if(among, [&](NodeIndex index) { return is_schedulable(index); });
}

std::size_t PlanState::count_cordoned(const PolicyNodes& policy) const {
  return std::ranges::count_if(policy.workers, [&](NodeIndex index) { return nodes[index].has_policy_cordon(); });
}

Load PlanState::load_of(NodeIndex index) const {
  const auto usage = nodes[index].usage.value_or(api::UsageSample());
  return {usage.millicores, usage.memory_bytes, nodes[index].allocatable_cpu, nodes[index].allocatable_memory};
}

Load PlanState::load_of(const PolicyNodes& policy, const NodeGroup& group) const {
  Load load;
  const auto recent_for = std::max<Duration>(policy.spec().cooldown, stale_after);
  for (const NodeIndex index : group.nodes) {
    const NodeState& entry = nodes[index];
    // A node that was just uncordoned counts even without usage, or one hot node would uncordon them all.
    const auto& since = entry.reopened_at;
    const bool is_recent = since && now - *since < recent_for;
    if (is_schedulable(index) && (entry.usage || is_recent)) load.add(load_of(index));
  }
  return load;
}

void PlanState::keep(NodeIndex index, Reason reason, std::string message) {
  nodes[index].decision.reason = reason;
  nodes[index].decision.message = std::move(message);
}

void PlanState::uncordon(NodeIndex index, Reason reason, std::string message) {
  keep(index, reason, std::move(message));
  NodeState& entry = nodes[index];
  entry.decision.action = Action::uncordon;
  entry.decision.update = NodeUpdate::none;
  entry.status = CordonState::schedulable;
  entry.reopened_at = now;
  if (entry.policy != nullptr) entry.policy->last_uncordon = now;
  cluster.set_cordoned(index, false);
}

void PlanState::mark_wanted(NodeIndex index, const std::string& why) {
  if (nodes[index].power != api::PowerState::on)
    return keep(index, Reason::wanted, "node is needed, and will be uncordoned once it is back on: " + why);
  const auto* taint = node(index).ready ? summary(index).startup_taint : nullptr;
  keep(index, Reason::wanted,
       taint != nullptr ? fmt::format("node is needed, but still has the taint {}: {}", taint->key, why)
                        : "node is not Ready, and should be powered up: " + why);
}

void PlanState::uncordon_or_want(NodeIndex index, Reason reason, const std::string& why) {
  if (is_ready(index)) {
    uncordon(index, reason, why);
  } else if (!nodes[index].is_wanted()) {
    mark_wanted(index, why);
  }
}

std::vector<NodeIndex> PlanState::uncordon_candidates(std::span<const NodeIndex> among) const {
  std::vector<NodeIndex> found;
  std::ranges::copy_if(among, std::back_inserter(found), [&](NodeIndex index) { return can_uncordon(index); });
  std::ranges::stable_sort(found, std::greater(), [&](NodeIndex index) {
    return std::tuple(is_up(index), availability(index), nodes[index].is_wanted(), nodes[index].allocatable_cpu);
  });
  return found;
}

}  // namespace nodesteward::cordon
