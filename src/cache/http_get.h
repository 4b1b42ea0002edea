#pragma once

#include <functional>
#include <string>

#include "kube/access.h"
#include "kube/connection.h"

namespace nodesteward::cache {

// One request to a pod. As the kubelet's, it checks no certificate and takes no proxy. Destroying it gives up.
class HttpGet : Pinned {
 public:
  // Gets the response's status. It must not destroy this, and is never called before the constructor returns.
  using Done = std::function<void(const Result<unsigned>&)>;

  HttpGet(EventLoop& loop, const kube::Url& url, const kube::Headers& headers, Duration timeout, Done done);

 private:
  kube::Connection::Done then(Callback next);
  void start_tls(const std::string& host);
  void send();
  void read();
  void finish(const Result<unsigned>& outcome);

  kube::Connection connection_;
  Timer deadline_;
  std::string request_;
  std::string status_line_;
  Done done_;
};

}  // namespace nodesteward::cache
