#include "api/nodesteward/node_heartbeat.h"

namespace nodesteward::api {

NodeHeartbeat NodeHeartbeat::decode(const Value& object) {
  const Value status = object["status"];
  const Value time = status["observedAt"];
  return {.meta = decode_meta(object["metadata"]),
          .observed_at = time.time().value_or(WallTime()),
          .report_observed_at = status["reportObservedAt"].time().value_or(WallTime()),
          .usage = decode_sample(time, status["usage"]),
          .online_usage = decode_sample(time, status["onlineUsage"])};
}

}  // namespace nodesteward::api
