#include "base/worker.h"

#include <cassert>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace nodesteward {

struct Worker::State {
  std::mutex mutex;
  std::condition_variable changed;
  EventLoop* loop = nullptr;  // Null once the Worker is gone.
  Task task;
  bool busy = false;  // Used on the loop only.

  static void serve(const std::shared_ptr<State>& state) {
    std::unique_lock lock(state->mutex);
    while (true) {
      state->changed.wait(lock, [&] { return state->task || state->loop == nullptr; });
      if (state->loop == nullptr) return;
      const Task task = std::exchange(state->task, nullptr);
      lock.unlock();
      Callback finish = task();
      lock.lock();
      if (state->loop == nullptr) return;
      state->loop->post([state, finish = std::move(finish)] {
        if (state->loop == nullptr) return;
        state->busy = false;
        finish();
      });
    }
  }
};

Worker::Worker(EventLoop& loop) : state_(std::make_shared<State>()) {
  state_->loop = &loop;
  std::thread(State::serve, state_).detach();
}

Worker::~Worker() {
  const std::lock_guard lock(state_->mutex);
  state_->loop = nullptr;
  state_->changed.notify_one();
}

void Worker::run(Task task) {
  assert(!state_->busy);
  state_->busy = true;
  const std::lock_guard lock(state_->mutex);
  state_->task = std::move(task);
  state_->changed.notify_one();
}

bool Worker::busy() const { return state_->busy; }

}  // namespace nodesteward
