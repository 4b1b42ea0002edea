// Writes this node's NodeHeartbeat, and keeps track of whether it can stand in for a NodeReport.
#pragma once

#include <functional>
#include <string>

#include "api/nodesteward/node_report_writer.h"
#include "base/log.h"
#include "kube/client.h"

namespace nodesteward::agent {

class HeartbeatWriter : NonMovable {
 public:
  // If the API server refuses the heartbeat, the next try waits for `retry_after`.
  HeartbeatWriter(kube::Client& client, const std::string& node_name, Duration retry_after);

  bool is_established() const { return is_established_; }
  bool is_refused() const { return is_refused_; }
  bool is_busy() const { return client_.in_flight() > 0; }

  // Call it when `report` has been written to the object `owner`. It creates the NodeHeartbeat, if need be.
  void establish(const api::Meta& owner, const api::NodeStatusReport& report, const Callback& done);
  // Confirms the report that was collected at `reported_at`. On a failure, the heartbeat is no longer established.
  void renew(WallTime reported_at, const api::NodeStatusReport& current, Callback done);

 private:
  kube::ScopedClient client_;
  std::string path_;
  Duration retry_after_;
  Time retry_at_;
  log::LastError last_error_;
  bool is_established_ = false;
  bool is_refused_ = false;
};

}  // namespace nodesteward::agent
