#include "agent/heartbeat_writer.h"

#include <utility>

#include "api/nodesteward/node_heartbeat.h"

namespace nodesteward::agent {

HeartbeatWriter::HeartbeatWriter(kube::Client& client, const std::string& node_name, Duration retry_after)
    : client_(client), path_(api::NodeHeartbeat::kind.path(node_name)), retry_after_(retry_after) {}

void HeartbeatWriter::establish(const api::Meta& owner, const api::NodeStatusReport& report, const Callback& done) {
  if (is_established_ || Clock::now() < retry_at_) return done();
  const auto finish = [this, done](const kube::Reply& reply) {
    is_established_ = reply.has_value();
    const auto error = reply ? "" : reply.error().status == 404 ? "its CRD is not installed" : reply.error().message;
    if (last_error_.has_changed(error))
      log::warn("cannot write the NodeHeartbeat, so the whole NodeReport is written instead: {}", error);
    // Whole reports cost more, so an overloaded API server must not cause ten minutes of them.
    is_refused_ = !reply && (reply.error().status == 404 || kube::is_refusal(reply.error()));
    if (is_refused_) retry_at_ = Clock::now() + retry_after_;
    done();
  };
  client_.send(kube::merge_patch(path_, api::encode_heartbeat_patch(report.observed_at, report)),
               [this, finish, created = api::encode_new_heartbeat(owner, report)](const kube::Reply& reply) {
                 if (reply || reply.error().status != 404) return finish(reply);
                 client_.send(kube::create(api::NodeHeartbeat::kind.path(), created), finish);
               });
}

void HeartbeatWriter::renew(WallTime reported_at, const api::NodeStatusReport& current, Callback done) {
  client_.send(kube::merge_patch(path_, api::encode_heartbeat_patch(reported_at, current)),
               [this, done = std::move(done)](const kube::Reply& reply) {
                 is_established_ = reply.has_value();
                 done();
               });
}

}  // namespace nodesteward::agent
