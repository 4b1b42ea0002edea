#include "agent/claim_server.h"

#include <fmt/core.h>

#include <set>

#include "api/pod.h"
#include "base/log.h"

namespace nodesteward::agent {

ClaimServer::ClaimServer(kube::Client* client, const std::string& node_name, ClaimStore& store, Sources sources)
    : client_(client), store_(store), sources_(std::move(sources)) {
  if (client != nullptr) events_.emplace(*client, nullptr, "agent", node_name);
}

std::shared_ptr<void> ClaimServer::prepare(const std::vector<kubelet::ClaimRef>& claims,
                                           const std::function<void(const kubelet::PrepareResults&)>& done) {
  std::vector<kubelet::ClaimRef> unknown;
  for (const auto& claim : claims) {
    if (!store_.claims().contains(claim.uid)) unknown.push_back(claim);
  }
  if (unknown.empty() || client_ == nullptr) {
    done(answer(claims, {}));
    return nullptr;
  }
  return std::make_shared<ClaimFetch>(
      *client_, unknown, ClaimFetch::Pods::too,
      [this, claims, done](const auto& fetched) { done(answer(claims, prepare_new(fetched))); });
}

// One call has all the claims of one pod.
ClaimServer::Refusals ClaimServer::prepare_new(const std::vector<FetchedClaim>& claims) {
  const NodeStock stock = sources_.stock();
  Refusals refusals;
  std::set<std::string> preloaded;
  for (const auto& [wanted, claim, is_gone, known_pod] : claims) {
    // Another pod that shares it may have been quicker.
    if (store_.claims().contains(wanted.uid)) continue;
    const auto* pod = known_pod ? &*known_pod : nullptr;
    const auto revision = claim ? sources_.revision_of(*claim) : nullptr;
    auto plan =
        claim ? plan_claim(*claim, pod, revision ? revision->networks : std::span<const api::NetworkNeed>(), stock)
              : std::unexpected(claim.error());
    if (const auto saved = plan ? store_.save(plan->prepared) : std::unexpected(plan.error()); !saved) {
      refusals[wanted.uid] = saved.error().message;
      continue;
    }
    log::info("prepared claim {}", wanted.key());
    for (const auto& container : plan->preloaded_in) {
      if (preloaded.insert(container).second) continue;
      plan->events.push_back({"PreloadReplaced", "Prepare",
                              fmt::format("Container {} has two claims that set LD_PRELOAD, and gets only one's value: "
                                          "list all its libraries in one profile",
                                          container),
                              true});
    }
    for (const auto& event : plan->events) {
      if (pod != nullptr && events_) events_->record(api::Pod::kind, pod->meta, event);
    }
  }
  sources_.on_change();
  return refusals;
}

kubelet::PrepareResults ClaimServer::answer(const std::vector<kubelet::ClaimRef>& claims, const Refusals& refusals) {
  kubelet::PrepareResults results;
  for (const auto& claim : claims) {
    const auto stored = store_.claims().find(claim.uid);
    Result<> ready = failure("the agent runs with --no-dra or without the API server");
    if (refusals.contains(claim.uid)) {
      ready = failure(refusals.at(claim.uid));
    } else if (stored != store_.claims().end()) {
      // The CDI file may have been lost with /var/run.
      ready = store_.save(PreparedClaim(stored->second));
    }
    if (ready) {
      results.emplace_back(stored->second.answer());
      continue;
    }
    ++errors_;
    log::warn("claim {} is not prepared: {}", claim.key(), ready.error().message);
    results.emplace_back(std::unexpected(ready.error()));
  }
  return results;
}

Result<> ClaimServer::unprepare(const kubelet::ClaimRef& claim) {
  const bool was_prepared = store_.claims().contains(claim.uid);
  auto removed = store_.remove(claim.uid);
  if (!removed) log::warn("claim {} is not unprepared: {}", claim.key(), removed.error().message);
  if (removed && was_prepared) log::info("unprepared claim {}", claim.key());
  sources_.on_change();
  return removed;
}

void ClaimServer::refresh(std::span<devices::OfferedResource* const> resources) {
  for (const auto& [uid, stored] : store_.claims()) {
    PreparedClaim claim = stored;
    refresh_devices(claim, resources);
    if (const auto saved = claim == stored ? Result<>() : store_.save(claim); !saved)
      log::warn("claim {}: {}", claim.claim.key(), saved.error().message);
  }
}

void ClaimServer::forget_deleted_claims() {
  std::vector<kubelet::ClaimRef> claims;
  for (const auto& [uid, prepared] : store_.claims()) claims.push_back(prepared.claim);
  if (claims.empty() || client_ == nullptr) return;
  sweep_.emplace(*client_, claims, ClaimFetch::Pods::not_needed, [this](const std::vector<FetchedClaim>& fetched) {
    for (const auto& entry : fetched) {
      if (entry.is_gone) std::ignore = unprepare(entry.wanted);
    }
  });
}

}  // namespace nodesteward::agent
