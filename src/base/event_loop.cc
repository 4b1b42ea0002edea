#include "base/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <optional>

#include "base/component.h"

namespace nodesteward {

namespace asio = boost::asio;
using boost::system::error_code;

struct EventLoop::State {
  asio::io_context context{1};
  std::optional<asio::signal_set> signals;

  void wait_for_signal(asio::signal_set& set, Callback on_hangup) {
    set.async_wait([this, &set, on_hangup = std::move(on_hangup)](error_code error, int number) {
      if (error) return;
      if (number == SIGHUP) {
        wait_for_signal(set, on_hangup);
        on_hangup();
      } else {
        context.stop();
      }
    });
  }
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  // Asio lets a handler's exception through, and goes on with the next handler when it is run again.
  for (bool has_stopped = false; !has_stopped;)
    has_stopped = Component::current().run([this] { state_->context.run(); });
  state_->context.restart();
}

void EventLoop::stop() { state_->context.stop(); }

void EventLoop::post(Callback callback) { asio::post(state_->context, std::move(callback)); }

void EventLoop::handle_signals(Callback on_hangup) {
  state_->wait_for_signal(state_->signals.emplace(state_->context, SIGINT, SIGTERM, SIGHUP), std::move(on_hangup));
}

asio::io_context& EventLoop::context() { return state_->context; }

struct Timer::State {
  asio::steady_timer timer;
  Callback on_expiry;
  // Asio cannot take back an expiry that is already queued, so each one carries the number of its start().
  std::uint64_t generation = 0;
  bool running = false;
  Component* component = &Component::current();
  Backoff retries{std::chrono::milliseconds(10), std::chrono::seconds(1)};

  static void start(const std::shared_ptr<State>& state, Duration delay) {
    state->running = true;
    state->timer.expires_after(delay);
    state->timer.async_wait([weak = std::weak_ptr(state), generation = ++state->generation](error_code) {
      const auto alive = weak.lock();
      if (!alive || alive->generation != generation) return;
      alive->running = false;
      if (alive->component->run(alive->on_expiry)) {
        alive->retries.reset();
      } else if (alive->generation == generation) {
        start(alive, alive->retries.next());
      }
    });
  }
};

Timer::Timer(EventLoop& loop, Callback on_expiry)
    : state_(std::make_shared<State>(State{asio::steady_timer(loop.context()), std::move(on_expiry)})) {}
Timer::~Timer() = default;

void Timer::start(Duration delay) { State::start(state_, delay); }

void Timer::cancel() {
  ++state_->generation;
  state_->running = false;
  state_->timer.cancel();
}

bool Timer::running() const { return state_->running; }

struct ReadWatch::State {
  asio::posix::stream_descriptor descriptor;
  std::function<void(int)> on_readable;
  Callback on_writable{};
  Component* component = &Component::current();

  static void wait(const std::shared_ptr<State>& state) {
    state->descriptor.async_wait(
        asio::posix::descriptor_base::wait_read, [weak = std::weak_ptr(state)](error_code error) {
          const auto alive = weak.lock();
          if (!alive || error) return;
          wait(alive);
          alive->component->run([&] { alive->on_readable(alive->descriptor.native_handle()); });
        });
  }
};

ReadWatch::ReadWatch(EventLoop& loop, UniqueFd fd, std::function<void(int)> on_readable)
    : state_(std::make_shared<State>(
          State{asio::posix::stream_descriptor(loop.context(), fd.release()), std::move(on_readable)})) {
  State::wait(state_);
}
ReadWatch::~ReadWatch() = default;

void ReadWatch::when_writable(Callback callback) {
  if (std::exchange(state_->on_writable, std::move(callback))) return;
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_write, [weak = std::weak_ptr(state_)](error_code) {
    if (const auto alive = weak.lock()) alive->component->run(std::exchange(alive->on_writable, nullptr));
  });
}

int ReadWatch::fd() const { return state_->descriptor.native_handle(); }

}  // namespace nodesteward
