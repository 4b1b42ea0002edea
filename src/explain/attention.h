// What needs attention, as far as the API objects tell. Pure.
#pragma once

#include <optional>
#include <vector>

#include "api/snapshot.h"
#include "explain/finding.h"

namespace nodesteward::explain {

std::optional<WallTime> webhook_installed_at(const api::Snapshot& snapshot);

std::string_view scheduler_of(const api::Pod& pod);
// It has been Pending for a while, and no scheduler has so much as refused it.
bool waits_for_absent_scheduler(const api::Pod& pod, WallTime now);

void check_agents(const api::Snapshot& snapshot, WallTime now, Findings& findings);
void check_controller(const api::Snapshot& snapshot, WallTime now, Findings& findings);
void check_webhook(const api::Snapshot& snapshot, Findings& findings);

// All of those, and what the jobs report. The problems come first.
std::vector<Finding> find_what_needs_attention(const api::Snapshot& snapshot, WallTime now);

}  // namespace nodesteward::explain
