#include "reclaim/census.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/paths.h"

namespace nodesteward::reclaim {

using host::Controller;

Census::Census(kube::Client& client, const std::string& node_name, const Config& config, Roster recorded,
               Callback on_change)
    : config_(config),
      on_change_(std::move(on_change)),
      roster_(std::move(recorded)),
      soon_(client.loop(), [this] { take(); }),
      watcher_(client.loop(), [this] { take(); }),
      pods_(
          client, kube::Follow::changes, [this] { soon_.start({}); },
          fmt::format("spec.nodeName={},{}", node_name, api::Pod::kind.field_selector)) {
  pods_.observe([this](const auto* /*before*/, const auto* /*after*/) { soon_.start({}); });
}

void Census::use(const host::Cgroups& cgroups, std::string also_watched) {
  cgroups_ = &cgroups;
  also_watched_ = std::move(also_watched);
}

void Census::take() {
  const auto paths = cgroups_ != nullptr ? cgroups_->pods() : std::map<std::string, std::string>();
  if (pods_.synced()) {
    for (auto& [uid, member] : std::exchange(roster_, make_roster(pods_.all(), config_.system_namespaces))) {
      // A pod that is deleted by force runs on for a while.
      member.is_leaving = member.has_ended = true;
      if (member.is_batch() && paths.contains(uid)) roster_.emplace(uid, std::move(member));
    }
  }
  batch_pods_.clear();
  for (auto& [uid, member] : roster_) {
    const auto path = paths.find(uid);
    if (!member.is_batch() || path == paths.end()) continue;
    // Only the sandbox is left. The offer must close behind the pod before the scheduler sees the room, or a backlog
    // would keep the node full whatever the offer.
    if (member.is_leaving && cgroups_->children(Controller::cpu, path->second).size() <= 1) member.has_ended = true;
    batch_pods_.emplace(uid, BatchPod{member, path->second});
  }
  watch();
  on_change_();
}

void Census::watch() {
  host::Trail trail;
  if (cgroups_ != nullptr && std::ranges::any_of(roster_, [](const auto& entry) { return entry.second.is_batch(); })) {
    for (const auto controller : {Controller::cpu, Controller::cpuset, Controller::memory}) {
      for (const auto& parent : cgroups_->pod_parents())
        trail[cgroups_->directory(controller, parent)].patterns = {"*"};
      for (const auto& [uid, pod] : batch_pods_) trail[cgroups_->directory(controller, pod.cgroup)].patterns = {"*"};
    }
    trail[parent_path(also_watched_)].names = {base_name(also_watched_)};
  }
  watcher_.follow(trail);
}

api::Amounts Census::requested() const {
  api::Amounts sum;
  for (const auto& [uid, member] : roster_) {
    if (!member.has_ended) sum += member.reclaimed;
  }
  return sum;
}

}  // namespace nodesteward::reclaim
