#pragma once

#include <string>

#include "reclaim/config.h"
#include "reclaim/cpu_survey.h"
#include "reclaim/enforcer.h"
#include "reclaim/evictor.h"

namespace nodesteward::reclaim {

// What the guards work with. All of it outlives them.
struct GuardPost {
  EventLoop& loop;
  const std::string& host_root;
  const Config& config;
  const host::Cgroups& cgroups;
  const BatchPods& pods;
  const api::Amounts& allocatable;  // Zero until the Node has been seen.
  CpuSurvey& cpus;
  Enforcer& enforcer;
  Evictor& evictor;
};

}  // namespace nodesteward::reclaim
