#include "explain/node_fit.h"

#include "cordon/node_annotations.h"
#include "profile/profile_fit.h"
#include "scheduling/filter_runner.h"
#include "scheduling/taints.h"

namespace nodesteward::explain {
namespace {

using scheduling::ClusterModel;
using scheduling::FilterRunner;
using scheduling::NodeIndex;

// A scheduler reserves room for a nominated pod only on that node, and only against pods of no higher priority. But a
// pod that is being bound looks the same and counts in full, so any other refusal for its sake becomes `unknown`.
void doubt_nominations(ClusterModel& cluster, const api::Pod& pod, NodeFits& fits) {
  std::map<NodeIndex, std::vector<const api::Pod*>> nominees;
  for (const auto* other : cluster.stored_pods().unscheduled()) {
    if (const auto index = cluster.location_of(*other)) {
      nominees[*index].push_back(other);
      cluster.move(*other, std::nullopt);
    }
  }
  if (nominees.empty()) return;
  std::vector<NodeIndex> refused_for_nominees;
  const FilterRunner filters(cluster, pod);
  for (NodeIndex index = 0; index < cluster.size(); ++index) {
    if (fits[index].fit == Fit::no && filters.fit(index) != Fit::no) refused_for_nominees.push_back(index);
  }
  for (const auto index : refused_for_nominees) {
    for (const auto* nominee : nominees[index]) {
      if (nominee->priority >= pod.priority && nominee->other_scheduler == pod.other_scheduler)
        cluster.move(*nominee, index);
    }
    const bool is_certain = !nominees[index].empty() && FilterRunner(cluster, pod).fit(index) == Fit::no;
    for (const auto* nominee : nominees[index]) cluster.move(*nominee, std::nullopt);
    if (is_certain) continue;
    auto& node = fits[index];
    for (std::size_t i = 0; i < node.refusals; ++i) node.reasons[i] += ", if nominated pods arrive first";
    node.fit = Fit::unknown;
    node.refusals = 0;
  }
}

// Words that follow "cordoned".
std::string whose_cordon(const Snapshot& snapshot, const api::Node& node) {
  const auto taint = node.unschedulable ? "" : fmt::format(", with the taint {}", api::idle_key);
  if (!cordon::is_our_cordon(node))
    return (snapshot.policies.empty() ? "" : " by someone else, so no CordonPolicy will uncordon it") + taint;
  const auto text = fmt::format(" as idle by CordonPolicy {}{}", cordon::read_marks(node).cordoned_by, taint);
  return node.meta.annotations.has(cordon::hold_annotation)
             ? fmt::format("{}, and the annotation {} keeps it cordoned", text, cordon::hold_annotation)
             : text;
}

}  // namespace

NodeFits explain_pod(const Snapshot& snapshot, const api::Pod& pod) {
  ClusterModel cluster(snapshot);
  cluster.move(pod, std::nullopt);
  // A plan sends no pod to a cordoned node, but the scheduler does if the pod tolerates the cordon.
  for (NodeIndex index = 0; index < cluster.size(); ++index) {
    if (scheduling::tolerates_cordon(pod, cluster.node(index))) cluster.set_cordoned(index, false);
  }
  const FilterRunner filters(cluster, pod);
  NodeFits fits;
  for (NodeIndex index = 0; index < cluster.size(); ++index) {
    const auto& node = cluster.node(index);
    const auto result = filters.explain(index);
    fits.push_back(
        {node.meta.name, result.fit(), result.reasons(), result.notes(), result.reason_keys(), result.refusals()});
    if (!result.reasons().empty() && result.reason_keys().front().cause == profile::Cause::cordon)
      fits.back().reasons.front() += whose_cordon(snapshot, node);
  }
  doubt_nominations(cluster, pod, fits);
  return fits;
}

NodeFits explain_profile(const Snapshot& snapshot, const api::ClaimProfile& profile) {
  NodeFits fits;
  for (const auto& node : snapshot.nodes) {
    const auto& name = node->meta.name;
    profile::FilterResult result(true);
    profile::check_profile(profile.status.revisions.front(), *node, api::inventory_of(snapshot.reports, name), result);
    fits.push_back({name, result.fit(), result.fit() == Fit::yes ? result.notes() : result.reasons(), result.notes()});
  }
  return fits;
}

void doubt_silent_nodes(const Snapshot& snapshot, WallTime now, NodeFits& fits) {
  for (auto& node : fits) {
    const auto* report = find_by_key(snapshot.reports, node.node);
    if (node.fit == Fit::no || report == nullptr || !report->is_silent(now)) continue;
    node.fit = Fit::unknown;
    node.keys.insert(node.keys.begin(), {profile::Cause::claim});
    node.reasons.insert(node.reasons.begin(), "the node's agent prepares ResourceClaims, but has not reported since " +
                                                  format_time(report->last_heard()));
  }
}

}  // namespace nodesteward::explain
