#include "placement/fitter.h"

#include "placement/kubelet_rules.h"
#include "placement/node_rules.h"
#include "placement/taints.h"

namespace nodesteward::placement {

Fitter::Fitter(const Cluster& cluster, const api::Pod& pod)
    : cluster_(cluster),
      pod_(pod),
      affinity_(cluster, pod),
      spread_(cluster, pod),
      volumes_(cluster, pod),
      claims_(cluster, pod) {}

Verdict Fitter::judge(NodeIndex index, NodeState state, bool in_words) const {
  Verdict verdict(in_words);
  const api::Node& node = cluster_.node(index);
  verdict.about(Cause::cordon);
  if (state == NodeState::as_is && cluster_.is_cordoned(index)) verdict.refuse("it is cordoned");
  verdict.about(Cause::not_ready);
  if (state == NodeState::as_is && !node.ready) verdict.refuse("it is not Ready");
  if (verdict.is_settled()) return verdict;
  check_resources(cluster_, pod_, index, verdict);
  if (verdict.is_settled()) return verdict;

  for (const auto& taint : node.taints) {
    if (!keeps_off(taint, pod_, !node.ready || state == NodeState::as_if_up)) continue;
    verdict.about(Cause::taint, taint.key);
    verdict.refuse("the pod does not tolerate its taint {}{}{}:{}", taint.key, taint.value.empty() ? "" : "=",
                   taint.value, taint.effect);
  }
  verdict.about(Cause::selector);
  if (!selects_node(pod_, node)) verdict.refuse("it does not match the pod's node selector or affinity");
  if (verdict.is_settled()) return verdict;

  verdict.about(Cause::host_port);
  check_host_ports(cluster_, pod_, index, verdict);
  verdict.about(Cause::affinity);
  affinity_.check(node, verdict);
  verdict.about(Cause::spread);
  spread_.check(index, verdict);
  verdict.about(Cause::volume);
  volumes_.check(index, verdict);
  verdict.about(Cause::claim);
  claims_.check(index, verdict);
  verdict.about(Cause::kubelet);
  check_kubelet(cluster_, pod_, index, verdict);
  verdict.about(Cause::scheduler);
  if (!cluster_.has_default_scheduler(pod_))
    verdict.doubt("the pod is placed by {}, whose rules we do not know", pod_.other_scheduler);
  if (pod_.has_scheduling_group) verdict.doubt("the pod is in a scheduling group, which is placed as a whole");
  if (pod_.lacks_runtime_defaults)
    verdict.doubt("the pod's RuntimeClass may add overhead or a node selector when the pod is created");
  return verdict;
}

}  // namespace nodesteward::placement
