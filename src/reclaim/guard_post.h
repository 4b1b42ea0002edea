#pragma once

#include <optional>
#include <string>

#include "reclaim/config.h"
#include "reclaim/cpu_survey.h"
#include "reclaim/enforcer.h"
#include "reclaim/evictor.h"
#include "reclaim/node_facts.h"

namespace nodesteward::reclaim {

// What the guards work with. All of it outlives them.
struct GuardPost {
  EventLoop& loop;
  const std::string& host_root;
  const Config& config;
  const host::Cgroups& cgroups;
  const BatchPods& pods;
  const NodeFacts& node;
  const std::optional<api::Amounts>& allowance;  // See bounds.h. Nothing until there has been an offer.
  ChangedPods& changed;
  CpuSurvey& cpus;
  Enforcer& enforcer;
  Evictor& evictor;
};

}  // namespace nodesteward::reclaim
