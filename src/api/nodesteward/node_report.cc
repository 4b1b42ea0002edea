#include "api/nodesteward/node_report.h"

namespace nodesteward::api {

NodeReport NodeReport::decode(const Value& object) {
  const Value status = object["status"];
  NodeReport report{.meta = decode_meta(object["metadata"]),
                    .usage = decode_sample(status["observedAt"], status["usage"]),
                    .observed_at = status["observedAt"].time().value_or(WallTime()),
                    .report_interval = parse_duration(status["fullReportInterval"].view()).value_or(Duration()),
                    .inventory = NodeInventory::decode(status)};
  if (status["reclaim"]) report.reclaim = ReclaimReport::decode(status["reclaim"]);
  report.agent_version = status["agentVersion"].view();
  const auto conditions = decode_conditions(status);
  if (const auto* ready = failing_condition(conditions, "Ready")) report.not_ready = ready->message;
  report.host = HostInfo::decode(status["host"]);
  report.cleanup = status["cleanup"].view();
  report.cleanup_problem = status["cleanupProblem"].view();
  return report;
}

void NodeReport::add_heartbeat(const NodeHeartbeat& heartbeat) {
  if (report_interval == Duration()) return;
  heartbeat_at = last_heard();
  if (!is_confirmed_by(heartbeat)) return;
  heartbeat_at = heartbeat.observed_at;
  usage = heartbeat.usage;
  if (!reclaim) return;
  const auto& online = heartbeat.online_usage;
  reclaim->online_usage = online ? std::optional(Amounts{online->millicores, online->memory_bytes}) : std::nullopt;
}

bool NodeReport::is_silent(WallTime now) const {
  return silence(now) >= std::max<Duration>(std::chrono::minutes(3), reclaim ? reclaim->silent_after : Duration());
}

}  // namespace nodesteward::api
