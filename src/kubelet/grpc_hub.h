// All of the agent's gRPC, as bytes in and bytes out, with every callback on the event loop.
//
// The caller makes the connections and hands them over. That way one server and one polling thread serve any number
// of sockets, and gRPC never creates or unlinks a socket file behind our back.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/error.h"
#include "base/event_loop.h"

namespace nodesteward::kubelet {

enum class RpcCode { invalid_argument = 3, unimplemented = 12, unavailable = 14 };

// A call whose one request has arrived. After it has ended or was closed, every method does nothing.
class IncomingCall : Pinned {
 public:
  virtual ~IncomingCall() = default;

  virtual const std::string& method() const = 0;
  virtual const std::string& request() const = 0;

  // A message that still waits for a slow reader is replaced: our streams carry whole states, not changes.
  virtual void send(std::string message) = 0;
  // Both end the call once what was sent has been written.
  virtual void finish() = 0;
  virtual void fail(RpcCode code, const std::string& message) = 0;

  // For when the other side goes away before we end the call.
  virtual void on_closed(Callback callback) = 0;
};

using CallHandler = std::function<void(const std::shared_ptr<IncomingCall>&)>;

class GrpcHub : Pinned {
 public:
  explicit GrpcHub(EventLoop& loop);
  // REQUIRES: nobody holds an IncomingCall any more.
  ~GrpcHub();

  // Calls on this connection go to `handler`, and are refused once it has expired.
  void serve(UniqueFd connection, std::weak_ptr<CallHandler> handler);

  // Makes one call and closes the connection.
  void call(UniqueFd connection, const std::string& method, const std::string& request, Duration timeout,
            std::function<void(Result<std::string>)> done);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace nodesteward::kubelet
