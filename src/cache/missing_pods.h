// Observe: why a workload lacks pods. Its controller tells of a refusal, as by a quota, only in an Event.
#pragma once

#include <functional>

#include "cache/changes.h"
#include "kube/client.h"
#include "kube/work_queue.h"

namespace nodesteward::cache {

// Gives no problem if its pods are only on their way, or if the Events cannot be read.
void ask_why_pods_are_missing(kube::Caller& caller, const Shortfall& shortfall,
                              const std::function<void(const Problem&)>& done);

// `outcome`, which also comes again to ask anew. We watch no Events, since a cluster has too many.
kube::WorkQueue::Outcome asking_again(const kube::WorkQueue::Outcome& outcome);

}  // namespace nodesteward::cache
