#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "cordon/decision.h"
#include "kube/client.h"
#include "kube/events.h"

namespace nodesteward::cordon {

// Act: patches nodes, and knows when the cache has caught up with that.
// A plan made before then could cordon past the floor, not having seen the cordon before it.
class NodeWriter : Pinned {
 public:
  NodeWriter(kube::Caller& caller, kube::EventRecorder& events) : caller_(caller), events_(events) {}

  // Calls `done` once all are answered. Returns false, and does not call it, if there is nothing to write.
  bool write(const Plan& plan, Callback done);

  // True if the node was one that we were waiting for.
  bool note_change(const std::string& node) { return unseen_.erase(node) > 0; }
  bool is_caught_up();
  std::set<std::string> unwritable_nodes();

  void reset();
  void write_metrics(Metrics& metrics) const;

 private:
  void send_more();
  void on_reply(const Decision& decision, const kube::Reply& reply);
  void announce(const Decision& decision);

  kube::Caller& caller_;
  kube::EventRecorder& events_;
  std::deque<Decision> queue_;
  std::size_t in_flight_ = 0;
  Callback done_;
  std::map<std::string, Time> unseen_;  // Until when each is waited for.
  std::map<std::string, Time> unwritable_;
  std::map<std::tuple<std::string, Action, Reason>, std::uint64_t> actions_;
};

}  // namespace nodesteward::cordon
