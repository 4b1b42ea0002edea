#include "agent/slice_publisher.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/dra.h"

namespace nodesteward::agent {
namespace {

using namespace std::chrono_literals;
using api::ResourceSlice;

constexpr const char* only_key = "slices";
// For the cache to show all of our own writes, or all of the kubelet's deletions.
constexpr Duration gather_events = 50ms;

void plan_pool(const std::string& pool, const std::vector<WantedSlice>& wanted,
               const api::Objects<ResourceSlice>& stored, const api::Meta& node, std::vector<kube::Request>& writes) {
  std::map<std::string, const WantedSlice*> by_name;
  for (std::size_t i = 0; i < wanted.size(); ++i) by_name[api::slice_name(pool, i)] = &wanted[i];
  const auto is_right = [&](const ResourceSlice& slice) {
    const auto found = by_name.find(slice.meta.name);
    return found != by_name.end() && found->second->digest == slice.digest && slice.slices_in_pool == wanted.size();
  };
  // The scheduler reads only the highest generation, and must never find old and new slices in it: a device could be in
  // both. One that is right so far is completed, which also makes a plan from a cache that is behind harmless.
  std::int64_t generation = 1;
  for (const auto& slice : stored) {
    if (slice->pool == pool) generation = std::max(generation, slice->generation + (is_right(*slice) ? 0 : 1));
  }
  for (const auto& [name, content] : by_name) {
    const auto* old = find_by_key(stored, name);
    if (old != nullptr && old->generation == generation && is_right(*old)) continue;
    const ResourceSlice slice{
        {.name = name, .version = old != nullptr ? old->meta.version : ""}, pool, generation, wanted.size()};
    auto json = api::encode_slice(slice, content->devices, node);
    writes.push_back(old != nullptr ? kube::replace(ResourceSlice::kind.path(name), std::move(json))
                                    : kube::create(ResourceSlice::kind.path(), std::move(json)));
  }
}

bool is_wanted(const ResourceSlice& slice, const WantedPools& wanted) {
  const auto pool = wanted.find(slice.pool);
  if (pool == wanted.end()) return false;
  const auto& slices = pool->second;
  if (!slices) return true;
  for (std::size_t i = 0; i < slices->size(); ++i) {
    if (api::slice_name(slice.pool, i) == slice.meta.name) return true;
  }
  return false;
}

}  // namespace

std::vector<WantedSlice> cut_into_slices(std::span<const api::SliceDevice> devices) {
  std::vector<WantedSlice> slices;
  while (!devices.empty()) {
    const auto part = devices.first(std::min(devices.size(), ResourceSlice::max_devices));
    slices.push_back({{part.begin(), part.end()}, api::digest_of(part)});
    devices = devices.subspan(part.size());
  }
  return slices;
}

std::vector<kube::Request> plan_slices(const WantedPools& wanted, const api::Objects<ResourceSlice>& stored,
                                       const api::Meta& node) {
  std::vector<kube::Request> writes;
  for (const auto& slice : stored) {
    if (!is_wanted(*slice, wanted) && !slice->meta.deleting)
      writes.push_back(kube::remove(ResourceSlice::kind.path(slice->meta.name), slice->meta.uid));
  }
  for (const auto& [pool, slices] : wanted) {
    if (slices) plan_pool(pool, *slices, stored, node, writes);
  }
  return writes;
}

SlicePublisher::SlicePublisher(kube::Client& client, const std::string& node_name, Callback on_problem)
    : on_problem_(std::move(on_problem)),
      stored_(
          client, kube::Follow::changes,
          [this] {
            queue_.add(only_key);
            on_problem_();
          },
          fmt::format("spec.nodeName={},spec.driver={}", node_name, api::dra_driver)),
      caller_(client),
      queue_(client.loop(), "ResourceSlices", [this](const auto& /*key*/, const auto& done) { reconcile(done); }) {
  stored_.observe([this](const auto* /*before*/, const auto* /*after*/) { queue_.add(only_key, gather_events); });
  queue_.set_running(true);
}

void SlicePublisher::publish(const api::Meta* node) {
  node_ = node != nullptr ? std::optional(api::Meta{.name = node->name, .uid = node->uid}) : std::nullopt;
  queue_.add(only_key);
}

std::string SlicePublisher::problem() const {
  if (!stored_.served()) return "the cluster does not serve resource.k8s.io/v1; DRA needs Kubernetes 1.34.2 or newer";
  if (const auto& problem = stored_.problem(); problem && !stored_.synced())
    return "cannot list ResourceSlices: " + problem->message;
  return write_error_;
}

void SlicePublisher::reconcile(const kube::WorkQueue::Done& done) {
  planned_.clear();
  if (node_ && stored_.synced() && stored_.served()) planned_ = plan_slices(pools_, stored_.all(), *node_);
  std::ranges::reverse(planned_);
  write_next(done);
}

void SlicePublisher::write_next(const kube::WorkQueue::Done& done) {
  if (planned_.empty()) {
    if (!std::exchange(write_error_, "").empty()) on_problem_();
    done(std::nullopt);
    return;
  }
  auto request = std::move(planned_.back());
  planned_.pop_back();
  caller_.send(std::move(request), [this, done](const kube::Reply& reply) {
    if (reply) {
      ++writes_;
      write_next(done);
    } else if (reply.error().status == 404 || reply.error().status == 409) {
      // The cache was behind.
      done(1s);
    } else {
      write_error_ = "cannot write a ResourceSlice: " + reply.error().message;
      on_problem_();
      done(failure(reply.error().message));
    }
  });
}

}  // namespace nodesteward::agent
