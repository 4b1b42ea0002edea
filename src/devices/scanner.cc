#include "devices/scanner.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "host/kernel_events.h"

namespace nodesteward::devices {
namespace {

using namespace std::chrono_literals;

// After a scan we rest for a multiple of its length, so a storm of events cannot take a whole core.
constexpr int rest_factor = 4;
constexpr Clock::duration shortest_rest = 2ms;
constexpr Clock::duration longest_rest = 1s;

bool has_checks(const Config& config) {
  return std::ranges::any_of(config, [](const auto& resource) { return !resource.health.empty(); });
}

bool has_link_checks(const Config& config) {
  return std::ranges::any_of(config, [](const auto& resource) {
    return std::ranges::count(resource.health, HealthCheck::Kind::link, &HealthCheck::kind) > 0;
  });
}

}  // namespace

Scanner::Scanner(EventLoop& loop, std::string host_root, ScanIntervals intervals, Handler on_result)
    : loop_(loop),
      host_root_(std::move(host_root)),
      intervals_(intervals),
      on_result_(std::move(on_result)),
      worker_(loop),
      timer_(loop, [this] { scan(); }),
      paths_(loop, [this] { request_scan(); }) {}

void Scanner::set_config(Config config) {
  config_ = std::make_shared<const Config>(std::move(config));
  watch_kernel_events();
  request_scan();
}

void Scanner::watch_kernel_events() {
  kernel_watches_.clear();
  for (const auto events : {host::KernelEvents::hardware, host::KernelEvents::links}) {
    if (config_->empty() || (events == host::KernelEvents::links && !has_link_checks(*config_))) continue;
    if (auto watch = host::watch_kernel(loop_, events, [this] { request_scan(); })) {
      kernel_watches_.push_back(std::move(*watch));
    } else {
      log::warn("{}; such changes will be found by the periodic scan", watch.error().message);
    }
  }
}

void Scanner::request_scan() {
  if (std::exchange(requested_, true) || worker_.busy()) return;
  timer_.start(std::chrono::ceil<Duration>(std::max(rested_at_ - Clock::now(), Clock::duration())));
}

void Scanner::scan() {
  requested_ = false;
  started_ = Clock::now();
  worker_.run([this, root = host_root_, config = config_]() -> Callback {
    const auto view = std::make_shared<host::HostView>(root);
    const auto results = std::make_shared<std::vector<Discovery>>(discover(*view, *config));
    return [this, config, view, results] {
      on_result_(*config, std::move(*results));
      finish(*view);
    };
  });
}

void Scanner::finish(const host::HostView& view) {
  ++scans_;
  for (const auto& problem : view.problems()) {
    if (!problems_.contains(problem)) log::warn("cannot {}", problem);
  }
  problems_ = view.problems();
  paths_.follow(view.trail());

  const Time now = Clock::now();
  log::debug("scanned the host in {} us", std::chrono::ceil<std::chrono::microseconds>(now - started_).count());
  rested_at_ = now + std::clamp(rest_factor * (now - started_), shortest_rest, longest_rest);
  timer_.start(has_checks(*config_) ? std::min(intervals_.health, intervals_.rescan) : intervals_.rescan);
  if (std::exchange(requested_, false)) request_scan();
}

}  // namespace nodesteward::devices
