// The one watch of an agent's own Node, which its jobs share.
#pragma once

#include <list>

#include "api/k8s/node.h"
#include "kube/informer.h"

namespace nodesteward::kube {

class NodeWatch : NonMovable {
 public:
  class Subscription : NonMovable {
   public:
    // A Node that is known already is announced as added, at the loop's next turn. `on_state` is as for an Informer.
    Subscription(NodeWatch& watch, Informer<api::Node>::Observer on_change, Callback on_state);
    ~Subscription();

    std::shared_ptr<const api::Node> node() const { return watch_.node(); }
    const Reflector& source() const { return watch_.informer_; }

   private:
    friend class NodeWatch;

    NodeWatch& watch_;
    Component& component_ = Component::current();
    Informer<api::Node>::Observer on_change_;
    Callback on_state_;
    Timer catch_up_;
  };

  NodeWatch(Client& client, std::string node_name);

  // Null until it has been seen.
  std::shared_ptr<const api::Node> node() const { return informer_.find(node_name_); }

 private:
  Client& client_;
  std::string node_name_;
  std::list<Subscription*> subscriptions_;
  Informer<api::Node> informer_;
};

}  // namespace nodesteward::kube
