#include "explain/pod.h"

#include "cordon/marks.h"
#include "placement/fitter.h"

namespace nodesteward::explain {

std::vector<NodeVerdict> explain_pod(const api::Snapshot& snapshot, const api::Pod& pod) {
  placement::Cluster cluster(snapshot);
  cluster.move(pod, std::nullopt);
  const placement::Fitter fitter(cluster, pod);
  std::vector<NodeVerdict> verdicts;
  for (placement::NodeIndex index = 0; index < cluster.size(); ++index) {
    const api::Node& node = cluster.node(index);
    const auto verdict = fitter.explain(index);
    auto& reasons = verdicts.emplace_back(NodeVerdict{node.meta.name, verdict.fit(), verdict.reasons()}).reasons;
    if (cordon::is_our_cordon(node)) reasons.front() += " as idle, by policy " + cordon::read_marks(node).cordoned_by;
  }
  return verdicts;
}

}  // namespace nodesteward::explain
