#include "kube/node_watch.h"

namespace nodesteward::kube {

NodeWatch::Subscription::Subscription(NodeWatch& watch, Informer<api::Node>::Observer on_change, Callback on_state)
    : watch_(watch),
      on_change_(std::move(on_change)),
      on_state_(std::move(on_state)),
      catch_up_(watch.client_.loop(), [this] {
        if (const auto known = node()) on_change_(nullptr, known.get());
        on_state_();
      }) {
  if (source().synced() || source().problem()) catch_up_.start({});
  watch_.subscriptions_.push_back(this);
}

NodeWatch::Subscription::~Subscription() { watch_.subscriptions_.remove(this); }

NodeWatch::NodeWatch(Client& client, std::string node_name)
    : client_(client),
      node_name_(std::move(node_name)),
      informer_(
          client, WatchMode::changes,
          [this] {
            for (auto* each : subscriptions_) each->component_.run(each->on_state_);
          },
          "metadata.name=" + node_name_) {
  informer_.observe([this](const api::Node* before, const api::Node* after) {
    for (auto* each : subscriptions_) each->component_.run([&] { each->on_change_(before, after); });
  });
}

}  // namespace nodesteward::kube
