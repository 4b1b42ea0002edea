// Would this pod fit on that node, and why not: the default scheduler's filters, without its preferences.
#pragma once

#include "placement/affinity.h"
#include "placement/claims.h"
#include "placement/cluster.h"
#include "placement/spread.h"
#include "placement/verdict.h"
#include "placement/volumes.h"

namespace nodesteward::placement {

enum class NodeState {
  as_is,       // A node that is cordoned or not Ready takes nothing.
  as_if_open,  // Judged as it would be once uncordoned.
  as_if_up,    // Judged as it would be once uncordoned and Ready, with its startup taints gone.
};

// Judges one pod against any number of nodes. It is out of date once the cluster changes.
class Fitter {
 public:
  // REQUIRES: the pod is not placed in `cluster`.
  Fitter(const Cluster& cluster, const api::Pod& pod);

  Fit fit(NodeIndex index, NodeState state = NodeState::as_is) const { return judge(index, state, false).fit(); }
  Verdict explain(NodeIndex index) const { return judge(index, NodeState::as_is, true); }

 private:
  Verdict judge(NodeIndex index, NodeState state, bool in_words) const;

  const Cluster& cluster_;
  const api::Pod& pod_;
  AffinityRules affinity_;
  SpreadRules spread_;
  VolumeRules volumes_;
  ClaimRules claims_;
};

}  // namespace nodesteward::placement
