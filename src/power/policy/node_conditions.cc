#include "power/policy/node_conditions.h"

#include <fmt/core.h>

#include "api/third_party/katalyst.h"
#include "cordon/disruption_blockers.h"
#include "cordon/node_annotations.h"
#include "cordon/node_roles.h"
#include "scheduling/taints.h"

namespace nodesteward::power {

std::optional<std::string> find_hold(const api::Node& node) {
  if (node.meta.annotations.has(cordon::hold_annotation))
    return fmt::format("node has the annotation {}", cordon::hold_annotation);
  if (cordon::is_out_of_service(node)) return fmt::format("node has the taint {}", cordon::out_of_service_taint);
  if (node.is_cordoned() && !cordon::is_our_cordon(node)) return "node is cordoned by someone else";
  return cordon::other_tools_work(node);
}

std::optional<std::string> find_workload(std::span<const api::Pod* const> pods) {
  for (const auto* pod : pods) {
    if (pod->finished) continue;
    if (pod->meta.labels.has(api::worker_set_label))
      return fmt::format("cache worker {} is on the node", pod->meta.key());
    if (pod->owner_kind != "DaemonSet" && !pod->meta.annotations.has(api::mirror_annotation))
      return fmt::format("pod {} is on the node", pod->meta.key());
  }
  return std::nullopt;
}

std::optional<std::string> find_unstarted(const snapshot::Snapshot& snapshot, const cordon::Decision& node,
                                          const api::PowerRecord& record) {
  if (!node.node->ready) return "node is not Ready";
  if (const auto* taint = scheduling::find_startup_taint(*node.node)) return "node still has the taint " + taint->key;
  if (!node.missing_daemon_sets.empty()) return "the node has no pod of " + node.missing_daemon_sets;
  for (const auto* pod : node.pods) {
    if (pod->owner_kind == "DaemonSet" && (pod->is_pending || pod->is_unready || pod->meta.deleting))
      return fmt::format("DaemonSet pod {} is not ready", pod->meta.key());
  }
  for (const auto& [name, before] : record.devices.others) {
    if (const auto present = node.node->allocatable.get(name); present < before)
      return fmt::format("the node has {} of the {} {} that it had before", present, before, name);
  }
  const auto* report = find_by_key(snapshot.reports, node.node->meta.name);
  if (report == nullptr || !report->inventory.uses_dra()) return std::nullopt;
  if (report->last_heard() <= record.since || !report->not_ready.empty())
    return "the node's agent has not reported that its DRA devices are ready";
  return std::nullopt;
}

api::Resources list_devices(const api::Node& node) {
  // So that the annotation stays short.
  constexpr std::size_t most_devices = 16;
  api::Resources devices;
  for (const auto& [name, count] : node.allocatable.others) {
    if (count > 0 && name.contains('/') && !name.starts_with(api::reclaimed_prefix) &&
        devices.others.size() < most_devices)
      devices.at(name) = count;
  }
  return devices;
}

}  // namespace nodesteward::power
