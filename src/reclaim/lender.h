// Reclaim while it is on, in a dry run, or winding down: measures, offers, and posts the guards.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "base/component.h"
#include "reclaim/batch_record.h"
#include "reclaim/census.h"
#include "reclaim/cpu_guard.h"
#include "reclaim/kcnr_writer.h"
#include "reclaim/margin_record.h"
#include "reclaim/memory_guard.h"
#include "reclaim/offer.h"
#include "reclaim/publisher.h"

namespace nodesteward::reclaim {

struct Surroundings {
  std::string node_name;
  std::string host_root;
  std::string kubelet_directory;
  Duration report_interval;

  Duration silent_after() const { return std::max<Duration>(3 * report_interval, std::chrono::seconds(10)); }
};

class Lender : Pinned {
 public:
  // `config` outlives this. `on_change` is called when report() may have news, or is_done() has turned true.
  Lender(kube::Client& client, const Surroundings& surroundings, const Config& config, Callback on_change);

  void on_configured();
  // Reclaim is off, and nothing is left to guard or withdraw.
  bool is_done() const { return !config_.enabled && !is_guarding_; }
  api::ReclaimReport report() const;
  void write_metrics(Metrics& metrics) const;

 private:
  struct Problem {
    std::string_view reason{};
    std::string message{};  // Empty if there is no problem.
    bool operator==(const Problem&) const = default;
  };
  // What there is once the kubelet's cgroups have been found.
  struct Site : Pinned {
    Site(EventLoop& loop, host::Cgroups found, const Surroundings& surroundings);
    host::Cgroups cgroups;
    Meter meter;
    RunnableThreads shared_threads;
    CpuSurvey cpus;
    Enforcer enforcer;
  };
  struct Guards {
    Guards(const GuardPost& post, Callback on_originals, Callback on_shortage)
        : cpu(post, std::move(on_originals)), memory(post, std::move(on_shortage)) {}
    CpuGuard cpu;
    MemoryGuard memory;
  };

  void find_site();
  void sample();
  void take_reading(Site& site);
  std::optional<int> count_shared_threads(Site& site);
  GuardPost post_at(Site& site);
  void on_census();
  void save_record();
  void release();
  void on_shortage();
  void act();
  void finish_winding_down();
  bool has_wound_down() const;
  std::string reason_to_hold() const;
  std::vector<Problem> problems() const;
  std::optional<api::Amounts> online_usage() const;

  EventLoop& loop_;
  Surroundings surroundings_;
  const Config& config_;
  Component& component_ = Component::current();
  Callback on_change_;
  BatchRecord record_;
  BatchRecord::Content recorded_;  // Its roster goes to the census.
  MarginRecord margin_record_;
  bool is_guarding_;
  std::optional<Site> site_;
  NodeFacts node_facts_;
  std::optional<api::Amounts> allowance_;
  Census census_;
  Publisher publisher_;
  KcnrWriter kcnr_;
  Evictor evictor_;
  std::optional<Guards> guards_;
  Offerer offerer_;
  bool is_routine_ = false;
  Timer sample_timer_;
  Timer act_soon_;

  std::deque<Reading> readings_;  // Of the last report interval.
  std::optional<api::PerResource<api::Ledger>> ledgers_;
  Time hold_until_;
  Time knew_pods_at_ = Clock::now();  // Or had no API server at all.
  Problem host_problem_;              // What keeps us from measuring or guarding.
  std::vector<std::string> release_problems_;
  std::vector<Problem> logged_problems_;
};

}  // namespace nodesteward::reclaim
