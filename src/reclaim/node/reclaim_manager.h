// Runs reclaim on a node while it is on, in a dry run, or winding down. It samples usage, carries out the Advertiser's
// decisions, and starts and stops the guards.
#pragma once

#include <deque>

#include "base/component.h"
#include "reclaim/node/custom_node_resource_writer.h"
#include "reclaim/node/guards.h"
#include "reclaim/node/margin_checkpoint.h"
#include "reclaim/node/node_status_updater.h"
#include "reclaim/node/pod_checkpoint.h"
#include "reclaim/node/pod_tracker.h"
#include "reclaim/node/start_gate.h"

namespace nodesteward::reclaim {

struct Options {
  std::string node_name;
  std::string host_root;
  std::string kubelet_directory;
  Duration heartbeat_interval;
  kube::NodeWatch* own_node = nullptr;  // Set if the agent has a client.

  Duration silent_after() const { return std::max<Duration>(3 * heartbeat_interval, std::chrono::seconds(10)); }
};

class ReclaimManager : NonMovable {
 public:
  // `config` outlives this. `on_change` is called when report() may have changed, or is_done() has turned true.
  ReclaimManager(kube::Client& client, const Options& options, const Config& config, PodCheckpoint::Content saved,
                 Callback on_change);

  void on_configured();
  // Reclaim is off, and no pod or advertised resource is left.
  bool is_done() const { return !config_.enabled && !is_guarding_; }
  api::ReclaimReport report() const;
  void write_metrics(Metrics& metrics) const;

 private:
  struct Problem {
    std::string_view reason{};
    std::string message{};  // Empty if there is no problem.
    bool operator==(const Problem&) const = default;
  };
  // The parts that exist once the kubelet's cgroups have been found.
  struct CgroupContext : NonMovable {
    CgroupContext(EventLoop& loop, host::Cgroups found, const Options& options);
    host::Cgroups cgroups;
    UsageCollector collector;
    RunnableThreads shared_threads;
    BatchCpuSet cpus;
    CgroupWriter writer;
    FeedbackLoop feedback;
  };

  void find_cgroups();
  void take_sample();
  void measure_usage(CgroupContext& context);
  std::optional<int> count_shared_threads(CgroupContext& context);
  void check_protections(const CgroupContext& context);
  GuardContext guard_context(CgroupContext& context);
  void on_pods_changed();
  void save_checkpoint();
  void release();
  void act();
  void finish_winding_down();
  bool has_wound_down() const;
  void read_node();
  Advertiser::Observation observe() const;
  std::vector<Problem> problems() const;
  std::optional<api::Amounts> online_usage() const;

  EventLoop& loop_;
  Options options_;
  const Config& config_;
  Component& component_ = Component::current();
  Callback on_change_;
  PodCheckpoint checkpoint_;
  ChangedPods changed_;
  MarginCheckpoint margin_checkpoint_;
  BatchUsed used_ = margin_checkpoint_.load_used();
  Duration cpu_time_counter_{};  // Starts at zero, since Prometheus would take an older checkpoint's count for a reset.
  bool is_guarding_;
  std::optional<CgroupContext> cgroup_context_;
  std::shared_ptr<const api::Node> node_;  // As of the last read_node(), like `kubelet_`.
  KubeletInfo kubelet_;
  std::optional<std::int64_t> allowance_;
  PodTracker pod_tracker_;
  Advertiser advertiser_;
  NodeStatusUpdater updater_;
  CustomNodeResourceWriter kcnr_writer_;
  Evictor evictor_;
  std::optional<host::Uplink> uplink_;
  std::vector<api::ReclaimReport::Protection> protections_;
  Time check_protections_at_;
  bool was_nri_connected_ = false;
  std::optional<Guards> guards_;
  std::optional<StartGate> start_gate_;
  bool is_routine_ = false;
  Timer sample_timer_;
  Timer act_soon_;

  std::deque<UsageSample> samples_;  // Of the last report interval.
  Problem host_problem_;             // Why the agent cannot measure usage or guard batch pods.
  std::vector<std::string> release_problems_;
  std::vector<Problem> logged_problems_;
};

}  // namespace nodesteward::reclaim
