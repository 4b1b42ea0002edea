#include "kube/work_queue.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/random.h"

namespace nodesteward::kube {

WorkQueue::WorkQueue(EventLoop& loop, std::string name, Reconciler reconciler)
    : name_(std::move(name)), reconciler_(std::move(reconciler)), timer_(loop, [this] { pump(); }) {}

void WorkQueue::add(const std::string& key, Duration delay) {
  const Time wanted = Clock::now() + delay;
  auto& due = items_[key].due;
  if (due && *due <= wanted) return;
  due = wanted;
  timer_.start(Duration());
}

void WorkQueue::set_running(bool running) {
  if (running == running_) return;
  running_ = running;
  for (auto& [key, item] : items_) {
    if (std::exchange(item.run, nullptr)) item.due = Clock::now();
  }
  timer_.start(Duration());
}

void WorkQueue::pump() {
  if (!running_ ||
      std::ranges::count_if(items_, [](const auto& entry) { return entry.second.run != nullptr; }) == max_running)
    return;
  const auto start_time = [](const auto& entry) {
    return entry.second.run ? Time::max() : entry.second.due.value_or(Time::max());
  };
  const auto next = std::ranges::min_element(items_, {}, start_time);
  if (next == items_.end() || start_time(*next) == Time::max()) return;
  const auto wait = start_time(*next) - Clock::now();
  // One key for each turn of the loop, so that a long queue cannot hold up the lease.
  timer_.start(std::chrono::ceil<Duration>(std::max(wait, Clock::duration())));
  if (wait > Clock::duration()) return;

  const std::string key = next->first;
  next->second.due.reset();
  next->second.run = std::make_shared<char>();
  reconciler_(key, [this, key, run = std::weak_ptr(next->second.run)](const Outcome& outcome) {
    if (!run.expired()) on_done(key, outcome);
  });
}

void WorkQueue::on_done(const std::string& key, const Outcome& outcome) {
  Item& item = items_[key];
  item.run.reset();
  if (!outcome) {
    log::warn("{}: {}; will try again", name_, outcome.error().message);
    add(key, jittered(item.backoff.next()));
  } else {
    item.backoff.reset();
    if (const auto& delay = *outcome) add(key, *delay);
  }
  if (!item.due) items_.erase(key);
  timer_.start(Duration());
}

}  // namespace nodesteward::kube
