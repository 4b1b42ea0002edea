#include "reclaim/node/reclaim_manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "reclaim/node/pod_restore.h"
#include "reclaim/node/protections.h"
#include "reclaim/policy/batch_limits.h"

namespace nodesteward::reclaim {
namespace {

using namespace std::chrono_literals;
using api::ReclaimReport;
namespace reasons = api::reclaim_reason;

// While the controller's pod proxy is down, batch pods still arrive, and the agent cannot guard unknown pods.
constexpr Duration longest_without_pods = 30s;

}  // namespace

ReclaimManager::CgroupContext::CgroupContext(EventLoop& loop, host::Cgroups found, const Options& options)
    : cgroups(std::move(found)),
      collector(cgroups, options.host_root),
      shared_threads(loop, cgroups, options.host_root),
      cpus(cgroups, options.host_root, options.kubelet_directory),
      writer(cgroups),
      feedback(loop, cgroups, options.host_root) {}

ReclaimManager::ReclaimManager(kube::Client& client, const Options& options, const Config& config,
                               PodCheckpoint::Content saved, Callback on_change)
    : loop_(client.loop()),
      options_(options),
      config_(config),
      on_change_(std::move(on_change)),
      checkpoint_(options.kubelet_directory),
      changed_(std::move(saved.changed)),
      margin_checkpoint_(loop_, options.kubelet_directory),
      is_guarding_(config.is_active() || checkpoint_.exists()),
      pod_tracker_(client, options.node_name, config, std::move(saved.pod_list), [this] { on_pods_changed(); }),
      advertiser_(config, margin_checkpoint_.load(), std::min(options.silent_after(), longest_without_pods),
                  Clock::now()),
      updater_(client, *options.own_node, options.node_name, advertiser_, [this] { act_soon_.start({}); }),
      kcnr_writer_(client),
      evictor_(client, options.node_name, on_change_),
      sample_timer_(loop_, [this] { take_sample(); }),
      act_soon_(loop_, [this] { act(); }) {
  sample_timer_.start({});
}

void ReclaimManager::on_configured() {
  is_guarding_ |= config_.is_active();
  check_protections_at_ = {};
  pod_tracker_.refresh();
}

void ReclaimManager::find_cgroups() {
  auto cgroups = host::Cgroups::find(options_.host_root, config_.cgroup_root);
  host_problem_ = {reasons::cgroups_unusable, cgroups ? "" : "cannot " + cgroups.error().message};
  if (!cgroups) return;
  auto& context = cgroup_context_.emplace(loop_, std::move(*cgroups), options_);
  pod_tracker_.use(context.cgroups, context.cpus.manager_state_path());
  log::info("reclaim found the pods' cgroups in {} ({})", context.cgroups.kubepods(), context.cgroups.describe());
}

void ReclaimManager::take_sample() {
  sample_timer_.start(config_.interval / samples_per_step);
  if (!cgroup_context_) find_cgroups();
  const bool has_read = component_.run([this] {
    read_node();
    if (cgroup_context_ && pod_tracker_.source().synced()) measure_usage(*cgroup_context_);
  });
  if (!has_read) host_problem_ = {reasons::host_unusable, "cannot measure usage because of an internal error"};
  if (cgroup_context_) component_.run([this] { check_protections(*cgroup_context_); });
  // The safety net for a lost event.
  is_routine_ = true;
  component_.run([this] { pod_tracker_.refresh(); });
  is_routine_ = false;
}

// Listing the links is slow on a node with many pods, and they seldom change.
void ReclaimManager::check_protections(const CgroupContext& context) {
  const auto is_nri_connected = start_gate_ ? std::optional(start_gate_->is_connected()) : std::nullopt;
  if (std::exchange(was_nri_connected_, is_nri_connected == true) == (is_nri_connected == true) &&
      Clock::now() < check_protections_at_)
    return;
  check_protections_at_ = Clock::now() + 1min;
  const auto uplink = find_guarded_uplink(config_, options_.host_root);
  uplink_ = uplink ? std::optional(*uplink) : std::nullopt;
  protections_ = find_protections(config_, context.cgroups, options_.host_root, uplink, is_nri_connected);
}

// As of the sample before, which is soon enough for an average over minutes.
std::optional<int> ReclaimManager::count_shared_threads(CgroupContext& context) {
  if (config_.policy != Policy::canonical) {
    context.shared_threads.count_soon({});
    return std::nullopt;
  }
  context.shared_threads.count_soon(context.collector.shared_pod_cgroups(pod_tracker_.pod_list()));
  int runnable = 0;
  for (const auto& [cgroup, threads] : context.shared_threads.by_cgroup())
    runnable += context.shared_threads.count_in(cgroup);
  return runnable;
}

void ReclaimManager::measure_usage(CgroupContext& context) {
  const auto& cpus = context.cpus.read();
  const auto sample = context.collector.read(
      pod_tracker_.pod_list(), {machine_now() - config_.warm_up, count_shared_threads(context), cpus.to_measure()},
      Clock::now());
  host_problem_ = {reasons::host_unusable, sample ? cpus.problem : "cannot " + sample.error().message};
  const auto& kubepods = context.cgroups.kubepods();
  if (!sample && !(context.cgroups.memory(kubepods) && context.cgroups.cpu_microseconds(kubepods)))
    host_problem_.reason = reasons::cgroups_unusable;
  if (is_guarding_ && !context.cgroups.is_writable())
    host_problem_ = {reasons::cgroups_unusable, "cannot limit batch pods: /sys/fs/cgroup is read-only"};
  if (!sample) samples_.clear();
  const auto latest = sample.value_or(std::nullopt);
  if (!latest) return;
  if (latest->lacks_running_pods)
    host_problem_ = {reasons::cgroups_unusable,
                     fmt::format("no running pod has a cgroup in {}; see reclaim.cgroupRoot", kubepods)};
  context.feedback.add_sample(*latest, pod_tracker_.batch_pods(), context.cpus);
  samples_.emplace_back(*latest).online_pods.clear();
  if (is_guarding_) {
    const auto cpu_time = latest->window * latest->usage.at(std::to_underlying(api::QosLevel::reclaimed)).cpu / 1000;
    used_.cpu_time += cpu_time;
    cpu_time_counter_ += cpu_time;
  } else {
    used_ = {.since = wall_now()};
  }
  const auto kept = 1 + (options_.heartbeat_interval * samples_per_step / config_.interval);
  while (std::ssize(samples_) > kept) samples_.pop_front();

  if (!node_) return;
  advertiser_.add_sample(observe(), cpus, pod_tracker_.pod_list(), *latest);
  const auto& calculator = advertiser_.calculator();
  if (config_.is_active() && calculator.has_just_learnt()) margin_checkpoint_.save(calculator.learnt(), used_);
}

GuardContext ReclaimManager::guard_context(CgroupContext& context) {
  return {loop_,    options_.host_root, config_,  context.cgroups, pod_tracker_.batch_pods(),
          kubelet_, allowance_,         changed_, context.cpus,    context.writer,
          evictor_, context.feedback};
}

void ReclaimManager::on_pods_changed() {
  const auto on_shortage = [this] {
    if (advertiser_.on_memory_shortage(Clock::now())) act_soon_.start({});
  };
  if (is_guarding_ && cgroup_context_ && !guards_ && !has_wound_down())
    guards_.emplace(
        guard_context(*cgroup_context_), uplink_, [this] { save_checkpoint(); }, on_shortage);
  // First, so that no exception from the rest can leave memory unguarded.
  if (guards_) guards_->memory().refresh();
  // Before a pod is changed, or a crash could leave it changed for good.
  component_.run([this] { save_checkpoint(); });
  component_.run([this] {
    if (const auto& breakdowns = advertiser_.breakdowns())
      allowance_ = decide_allowance(breakdowns->memory, pod_tracker_.requested().memory, allowance_);
    if (guards_) guards_->refresh(samples_.empty() ? 0 : samples_.back().online_on_unpinned, is_routine_);
    release();
  });
  if (!guards_ || !config_.uses_nri) {
    start_gate_.reset();
  } else if (start_gate_) {
    start_gate_->on_limits_applied();
  } else {
    start_gate_.emplace(loop_, options_.host_root, pod_tracker_);
  }
  evictor_.keep_only(pod_tracker_.pod_list());
  act();
}

void ReclaimManager::save_checkpoint() {
  if (config_.is_active() || (is_guarding_ && pod_tracker_.source().synced()))
    checkpoint_.save(pod_tracker_.pod_list(), changed_);
}

void ReclaimManager::release() {
  if (!cgroup_context_) return;
  const auto before = changed_.size();
  release_problems_ = release_pods(guard_context(*cgroup_context_), pod_tracker_.pod_list(),
                                   guards_ ? Releasing::online_pods : Releasing::all_pods);
  if (changed_.size() != before) save_checkpoint();
}

// Runs when the Node has changed, and at each sample because the cgroup's limit changes without an event.
void ReclaimManager::read_node() {
  node_ = updater_.node();
  if (node_)
    kubelet_ = kubelet_info_of(*node_, cgroup_context_
                                           ? cgroup_context_->cgroups.memory_limit(cgroup_context_->cgroups.kubepods())
                                           : std::nullopt);
}

Advertiser::Observation ReclaimManager::observe() const {
  return {.now = Clock::now(),
          .node = node_.get(),
          .kubelet = kubelet_,
          .problem = host_problem_.message,
          .requested = pod_tracker_.requested(),
          .admitted = pod_tracker_.admitted(),
          .is_pod_watch_live = pod_tracker_.source().live(),
          .is_node_watch_live = updater_.source().live(),
          .is_writing = updater_.is_writing()};
}

void ReclaimManager::act() {
  if (node_ != updater_.node()) read_node();
  updater_.carry_out(advertiser_.decide(observe()));
  if (!config_.is_active() || !config_.custom_node_resource) {
    kcnr_writer_.remove();
  } else if (const auto amounts = advertiser_.advertised(node_.get())) {
    kcnr_writer_.update(node_->meta, *amounts);
  }

  if (!config_.is_active()) margin_checkpoint_.remove();
  if (is_guarding_ && has_wound_down()) finish_winding_down();
  const auto known = std::exchange(logged_problems_, problems());
  for (const auto& problem : logged_problems_) {
    if (std::ranges::count(known, problem) == 0) log::warn("reclaim: {}", problem.message);
  }
  on_change_();
}

// Pods that have only the annotation are kept, as ordinary pods. Restoring them is retried at each pod refresh.
void ReclaimManager::finish_winding_down() {
  if (guards_) {
    guards_.reset();
    release();
  }
  if (cgroup_context_ && !changed_.empty()) return;
  log::info("reclaim is now fully off, since no pod uses reclaimed resources any more");
  changed_.clear();
  host::Resctrl(options_.host_root).remove_group();
  checkpoint_.remove();
  is_guarding_ = false;
}

bool ReclaimManager::has_wound_down() const {
  if (config_.is_active() || updater_.is_writing() || kcnr_writer_.is_writing()) return false;
  const auto uses_reclaimed = [](const auto& entry) { return entry.second.info.reclaimed != api::Amounts(); };
  if (std::ranges::any_of(pod_tracker_.batch_pods(), uses_reclaimed)) return false;
  // The chart removes the agent's permissions when reclaim is turned off, and the controller then removes the
  // resources. A cleanup has checked the pods itself, so it need not wait for a pod proxy that is down.
  if (const auto& refusal = pod_tracker_.source().problem();
      refusal && (refusal->status == 403 || config_.is_cleanup_pending))
    return true;
  const auto node = updater_.node();
  return pod_tracker_.source().live() && updater_.source().live() && (!node || !lends(*node)) &&
         pod_tracker_.requested() == api::Amounts();
}

std::vector<ReclaimManager::Problem> ReclaimManager::problems() const {
  std::vector<Problem> all{host_problem_,
                           {reasons::record_not_saved, checkpoint_.problem()},
                           {reasons::record_not_saved, margin_checkpoint_.problem()},
                           {reasons::offer_not_published, updater_.problem()},
                           {reasons::offer_not_published, kcnr_writer_.problem()}};
  for (const auto* source : {&pod_tracker_.source(), &updater_.source()}) {
    if (const auto& problem = source->problem())
      all.push_back(
          {reasons::watch_failed, fmt::format("cannot watch {}: {}", source->kind().plural, problem->message)});
  }
  if (updater_.source().live() && !updater_.node())
    all.push_back(
        {reasons::node_not_found, fmt::format("Node {} does not exist; check --node-name", options_.node_name)});
  if (guards_) {
    for (const auto& problem : guards_->problems()) all.push_back({reasons::limits_not_applied, problem});
    all.push_back({reasons::kill_failed, guards_->memory().problem()});
  }
  for (const auto& problem : release_problems_) all.push_back({reasons::release_failed, problem});
  std::erase_if(all, [](const Problem& problem) { return problem.message.empty(); });
  return all;
}

std::optional<api::Amounts> ReclaimManager::online_usage() const {
  std::int64_t work = 0;
  Duration time{};
  for (const auto& sample : samples_) {
    work += sample.online().cpu * sample.window.count();
    time += sample.window;
  }
  if (time <= 0ms) return std::nullopt;
  return api::Amounts{work / time.count(), samples_.back().online().memory};
}

ReclaimReport ReclaimManager::report() const {
  ReclaimReport report{.mode = std::string(config_.is_active() ? ReclaimReport::lending
                                           : is_guarding_      ? ReclaimReport::winding_down
                                                               : ReclaimReport::dry_run),
                       .policy = std::string(name_of(config_.policy)),
                       .silent_after = options_.silent_after(),
                       .cgroups = cgroup_context_ ? cgroup_context_->cgroups.describe() : "",
                       .online_usage = online_usage(),
                       .evictions = evictor_.record()};
  for (const auto& [reason, message] : problems()) {
    report.problems.push_back(message);
    report.problem_reasons.emplace_back(reason);
  }
  if (!samples_.empty()) report.usage = samples_.back().usage;
  if (is_guarding_) report.used = used_;
  if (guards_) report.batch = guards_->status();
  report.protections = protections_;
  if (cgroup_context_) report.online_delay = cgroup_context_->feedback.report();
  const auto& calculated = advertiser_.breakdowns();
  if (!calculated || !config_.enabled) return report;
  auto& breakdowns = report.ledgers.emplace(*calculated);
  const auto amounts = advertiser_.advertised(updater_.node().get());
  const auto requested = pod_tracker_.requested();
  for (const auto resource : api::all_reclaimed) {
    breakdowns[resource].requested = requested[resource];
    if (amounts) breakdowns[resource].published = (*amounts)[resource];
  }
  return report;
}

void ReclaimManager::write_metrics(Metrics& metrics) const {
  evictor_.write_metrics(metrics);
  if (cgroup_context_) cgroup_context_->feedback.write_metrics(metrics);
  metrics.counter("nodesteward_reclaim_batch_cpu_seconds_total", "CPU time that batch pods have used.", {},
                  std::chrono::duration<double>(cpu_time_counter_).count());
  metrics.counter("nodesteward_reclaim_cgroup_writes_total", "Values written to batch pods' cgroups.", {},
                  cgroup_context_ ? static_cast<double>(cgroup_context_->writer.writes()) : 0);
}

}  // namespace nodesteward::reclaim
