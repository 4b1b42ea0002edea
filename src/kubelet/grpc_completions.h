#pragma once

#include <grpcpp/completion_queue.h>

#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/event_loop.h"

namespace nodesteward::kubelet {

// Carries finished gRPC operations from a completion queue to the event loop. Private to GrpcHub.
class GrpcCompletions : Pinned {
 public:
  using Action = std::function<void(bool ok)>;

  // What to give gRPC with an operation. `action` runs once, on the loop, and keeps what it captures alive till then.
  static void* tag(Action action) { return new Action(std::move(action)); }
  // For a tag that gRPC will never return.
  static void discard(void* tag) { delete static_cast<Action*>(tag); }

  GrpcCompletions(EventLoop& loop, grpc::CompletionQueue& queue);
  // Shuts the queue down, and waits until every operation has ended.
  ~GrpcCompletions();

  // From now on actions are destroyed without running, which frees their calls while the loop's thread is blocked.
  void drop_all();

 private:
  struct Inbox {
    std::mutex mutex;
    std::vector<std::pair<std::unique_ptr<Action>, bool>> finished;
    bool dropping = false;
  };

  void poll(EventLoop& loop);

  grpc::CompletionQueue& queue_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::thread thread_;
};

}  // namespace nodesteward::kubelet
