// Decides when to write this node's NodeReport, and when a heartbeat is enough. Nothing else in the agent waits for it,
// or for the API server.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/heartbeat_writer.h"
#include "api/nodesteward/node_report_writer.h"
#include "base/log.h"
#include "base/worker_thread.h"
#include "host/usage.h"
#include "kube/client.h"
#include "kube/node_watch.h"

namespace nodesteward::agent {

class NodeReporter : NonMovable {
 public:
  struct Options {
    std::string node_name;
    std::string host_root;
    Duration report_interval;
    Duration heartbeat_interval;                               // If it is as long, every heartbeat is a whole report.
    std::function<void(const api::HostInfo&)> on_host_info{};  // Called at the first read, and on each change.
  };
  // Adds the jobs' parts to a report.
  using Source = std::function<void(api::NodeStatusReport&)>;

  NodeReporter(kube::Client& client, const kube::NodeWatch& own_node, Options options, Source source);

  // Reports ahead of the heartbeat, if the jobs' parts have changed.
  void check_for_changes();
  // The same without the rate limit, for when `cleanup` is waiting.
  void report_soon();
  void write_metrics(Metrics& metrics) const;

 private:
  api::NodeStatusReport collect() const;
  void read_host_info();
  bool is_writing() const { return client_.in_flight() > 0 || heartbeat_writer_.is_busy(); }
  void report_if_changed();
  void report();
  bool is_heartbeat_enough(const api::NodeStatusReport& current) const;
  void write_report(api::NodeStatusReport report);
  void write_status(bool may_create);
  void create();
  void finish(const std::string& error);
  void schedule_next();

  const kube::NodeWatch& own_node_;
  Options options_;
  Source source_;
  kube::ScopedClient client_;
  HeartbeatWriter heartbeat_writer_;
  host::UsageSampler sampler_;
  WorkerThread host_reader_;
  api::HostInfo host_info_;
  Timer heartbeat_;
  Timer changes_;
  Backoff backoff_;
  api::NodeStatusReport latest_;
  Time last_report_;
  log::LastError last_error_;
  log::LastError last_usage_error_;
  bool has_reported_ = false;
};

}  // namespace nodesteward::agent
