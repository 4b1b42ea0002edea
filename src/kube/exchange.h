#pragma once

#include <memory>
#include <optional>

#include "kube/client.h"
#include "kube/dialer.h"
#include "kube/response_parser.h"

namespace nodesteward::kube {

// One request from its first try to its reply. Private to Caller and PodRoute, which own it through a shared_ptr.
class Exchange : Pinned, public std::enable_shared_from_this<Exchange> {
 public:
  // It starts at the loop's next turn. `done` may destroy it.
  Exchange(Client& client, Request request, Caller::WriteGate may_write, Caller::Done done);

 private:
  void start();
  void connect();
  void send();
  void receive();
  void on_bytes(std::string_view bytes);
  void on_response();
  void on_lost(const std::string& reason);
  void on_deadline();
  void retry_after(Duration delay);
  void finish(const Reply& reply);
  bool is_write() const { return request_.method != "GET"; }
  bool is_protobuf() const;

  Client& client_;
  Request request_;
  Caller::WriteGate may_write_;
  Caller::Done done_;
  Timer pause_;
  Timer deadline_;

  Credential credential_;
  std::optional<Dialer> dialer_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<ResponseParser> parser_;
  bool connection_is_reused_ = false;
  bool got_bytes_ = false;
  bool may_have_arrived_ = false;
  bool renewed_credential_ = false;
  int waits_ = 0;
  Duration sent_at_{};  // Since boot.
};

}  // namespace nodesteward::kube
