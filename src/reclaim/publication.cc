#include "reclaim/publication.h"

#include <algorithm>

namespace nodesteward::reclaim {
namespace {

std::int64_t small_change(const api::Node& node, api::Lent resource, Policy policy) {
  const auto fiftieth = ordinary(node.allocatable)[resource] / 50;
  // The canonical offer moves by whole cores, and each such step is meant.
  return resource == api::Lent::cpu && policy == Policy::canonical ? std::min<std::int64_t>(fiftieth, 999) : fiftieth;
}

}  // namespace

api::Amounts owed_amounts(const api::Amounts& requested, const api::Amounts& admitted,
                          const api::Amounts& highest_offer) {
  api::Amounts owed;
  for (const auto resource : api::all_lent)
    owed[resource] = std::max(admitted[resource], std::min(requested[resource], highest_offer[resource]));
  return owed;
}

std::optional<api::Amounts> decide_publication(const api::Node& node, const std::optional<api::Amounts>& offer,
                                               const api::Amounts& requested, Policy policy, bool may_rise) {
  if (!offer && !lends(node)) return std::nullopt;
  api::Amounts amounts;
  bool must_write = !lends(node);
  for (const auto resource : api::all_lent) {
    const auto now = published(node, resource);
    const auto offered = node.is_closed() ? 0 : offer ? (*offer)[resource] : now.value_or(0);
    // A kubelet that restarts fails the pods that no longer fit.
    const auto wanted = std::max(offered, requested[resource]);
    amounts[resource] = wanted;
    if (!now || *now < requested[resource]) {
      must_write = true;
    } else if (wanted < *now) {
      must_write |= wanted == requested[resource] || *now - wanted > small_change(node, resource, policy);
    } else {
      must_write |= may_rise && wanted - *now > small_change(node, resource, policy);
    }
  }
  if (!must_write) return std::nullopt;
  return amounts;
}

}  // namespace nodesteward::reclaim
