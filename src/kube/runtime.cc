#include "kube/runtime.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "api/conditions.h"
#include "base/log.h"
#include "base/text.h"

namespace nodesteward::kube {

using namespace std::chrono_literals;

Runtime::Runtime(EventLoop& loop, Access access, const LeaseOptions& lease)
    : client_(loop, std::move(access)),
      caches_(client_, Follow::changes, [this] { update(); }),
      leader_(client_, lease, [this](bool leads) { on_election(leads); }),
      events_(
          client_, [this] { return leader_.leads(); }, "controller", lease.identity),
      stop_timer_(loop, [this] { resign_when_quiet(); }) {
  // Or a process that leads at once would list everything twice.
  caches_.hold();
}

// A follower's caches may lack the last leader's last writes.
void Runtime::on_election(bool leads) {
  const bool is_new_term = leads && std::exchange(listed_in_term_, leader_.term()) != leader_.term();
  if (is_new_term || caches_.is_held()) caches_.list_again();
  update();
}

Caller::WriteGate Runtime::write_gate() {
  return [this] { return leader_.leads() && !on_stopped_; };
}

void Runtime::update() {
  for (Controller* controller : controllers_) controller->component_.run([controller] { controller->update(); });
  report_blocked();
}

void Runtime::report_blocked() {
  std::map<std::string, std::vector<std::string>> controllers_by_cause;
  for (const Controller* controller : controllers_) {
    for (const auto* cache : controller->caches_) {
      if (const auto cause = cache->why_unreadable(); !cause.empty())
        controllers_by_cause[cause].push_back(controller->name_);
    }
  }
  std::set<std::string> lines;
  for (const auto& [cause, names] : controllers_by_cause) {
    // A proxy's error page may have several lines.
    const auto line = printable(api::shortened(fmt::format("{} {}", join(names, ", "), cause)));
    if (!blocked_.contains(line)) log::warn("a job is blocked: {}", line);
    lines.insert(line);
  }
  leader_.set_blocked(join(lines, "\n"));
  blocked_ = std::move(lines);
}

void Runtime::stop(Callback done) {
  on_stopped_ = std::move(done);
  stop_deadline_ = Clock::now() + 5s;
  update();
  stop_timer_.start(0ms);
}

void Runtime::resign_when_quiet() {
  const bool is_quiet =
      !client_.has_stray_write() && std::ranges::all_of(controllers_, [](const Controller* controller) {
        return controller->caller_.in_flight() == 0;
      });
  const bool is_late = Clock::now() >= stop_deadline_;
  // A leader that drains its own node is stopped by that very eviction, with its Events still to send.
  if (is_quiet && (events_.is_idle() || is_late)) {
    leader_.resign(on_stopped_);
  } else if (!is_late) {
    stop_timer_.start(10ms);
  } else {
    // A write may still land, so the next leader has to wait the Lease out.
    on_stopped_();
  }
}

void Runtime::write_metrics(Metrics& metrics) const {
  metrics.gauge("nodesteward_leader", "1 while this process holds the Lease.", {}, leader_.leads() ? 1 : 0);
  client_.write_metrics(metrics);
  for (const auto* cache : caches_.all()) cache->write_metrics(metrics);
  for (const Controller* controller : controllers_) {
    controller->write_metrics(metrics);
    for (const auto* cache : controller->caches_) {
      if (!cache->why_unreadable().empty())
        metrics.gauge("nodesteward_controller_blocked",
                      "1 while a controller cannot list or watch a kind that it needs.",
                      {{"controller", controller->name_}, {"resource", cache->kind().title()}}, 1);
    }
  }
}

Controller::Controller(Runtime& runtime, std::string name, std::string subject)
    : runtime_(runtime),
      name_(std::move(name)),
      component_(Component::named(subject)),
      queue_(runtime.loop(), std::move(subject),
             [this](const std::string& key, WorkQueue::Done done) { reconcile(key, std::move(done)); }),
      caller_(runtime.client_, runtime.write_gate()),
      first_lists_(runtime.loop(), [this] { update(); }) {
  runtime.controllers_.push_back(this);
}

void Controller::consult(const Caches::Group& caches) {
  for (const auto* cache : caches) {
    if (std::ranges::count(caches_, cache) == 0) caches_.push_back(cache);
  }
}

const Reflector* Controller::cache_of(const api::Kind& kind) const {
  const auto found = std::ranges::find(caches_, &kind, [](const Reflector* cache) { return &cache->kind(); });
  return found != caches_.end() ? *found : nullptr;
}

// The other lists get a moment to arrive, so that an ordinary start decides nothing on half a view.
bool Controller::may_start() {
  if (!std::ranges::all_of(required_, &Reflector::synced)) return false;
  if (!std::exchange(has_waited_, true)) first_lists_.start(5s);
  if (std::ranges::all_of(caches_, [](const Reflector* cache) { return cache->synced() || cache->problem(); }))
    first_lists_.cancel();
  return !first_lists_.running();
}

void Controller::update() {
  const bool is_active = may_start() && runtime_.leads();
  const bool has_turned = std::exchange(is_active_, is_active) != is_active;
  std::vector<CacheState> states;
  states.reserve(caches_.size());
  for (const auto* cache : caches_) {
    const auto& problem = cache->problem();
    states.emplace_back(cache->fresh(), cache->served(), problem ? std::optional(problem->status) : std::nullopt);
  }
  const bool caches_changed = std::exchange(cache_states_, states) != states;
  if (has_turned) caller_.abandon_all();
  queue_.set_running(is_active && !runtime_.on_stopped_);
  if (is_active && has_turned) on_activated();
  if (is_active && (has_turned || caches_changed)) on_caches_changed();
}

void Controller::write(Request request, WorkQueue::Done done) {
  caller_.send(std::move(request), [done = std::move(done)](const Reply& reply) { done(outcome_of(reply)); });
}

Controller::~Controller() { std::erase(runtime_.controllers_, this); }

}  // namespace nodesteward::kube
