#include "snapshot/heartbeats.h"

namespace nodesteward::snapshot {

void follow_heartbeats(kube::InformerFactory& informers) {
  auto& reports = informers.of<api::NodeReport>();
  auto& heartbeats = informers.of<api::NodeHeartbeat>();
  if (reports.has_transform()) return;
  reports.set_transform([&heartbeats](api::NodeReport& report) {
    const auto heartbeat = heartbeats.find(report.meta.name);
    // While the watch is broken, an older heartbeat does not show that there has been none since.
    if (heartbeat && (!heartbeats.problem() || report.is_confirmed_by(*heartbeat))) report.add_heartbeat(*heartbeat);
  });
  heartbeats.observe([&reports](const auto* /*before*/, const auto* after) {
    if (after != nullptr) reports.transform_again(after->meta.name);
  });
}

void add_heartbeats(api::Objects<api::NodeReport>& reports, const api::Objects<api::NodeHeartbeat>& heartbeats) {
  for (auto& report : reports) {
    const auto* heartbeat = find_by_key(heartbeats, report->meta.name);
    if (heartbeat == nullptr) continue;
    auto updated = std::make_shared<api::NodeReport>(*report);
    updated->add_heartbeat(*heartbeat);
    report = std::move(updated);
  }
}

}  // namespace nodesteward::snapshot
