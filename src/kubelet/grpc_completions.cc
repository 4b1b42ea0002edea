#include "kubelet/grpc_completions.h"

namespace nodesteward::kubelet {

GrpcCompletions::GrpcCompletions(EventLoop& loop, grpc::CompletionQueue& queue)
    : queue_(queue), thread_([this, &loop] { poll(loop); }) {}

GrpcCompletions::~GrpcCompletions() {
  drop_all();
  queue_.Shutdown();
  thread_.join();
}

void GrpcCompletions::drop_all() {
  const std::lock_guard lock(inbox_->mutex);
  inbox_->dropping = true;
  inbox_->finished.clear();
}

void GrpcCompletions::poll(EventLoop& loop) {
  void* finished_tag = nullptr;
  bool ok = false;
  while (queue_.Next(&finished_tag, &ok)) {
    std::unique_ptr<Action> action(static_cast<Action*>(finished_tag));
    const std::lock_guard lock(inbox_->mutex);
    if (inbox_->dropping) continue;
    inbox_->finished.emplace_back(std::move(action), ok);
    loop.post([inbox = inbox_] {
      std::unique_lock taking(inbox->mutex);
      const auto finished = std::exchange(inbox->finished, {});
      taking.unlock();
      for (const auto& [run, succeeded] : finished) (*run)(succeeded);
    });
  }
}

}  // namespace nodesteward::kubelet
