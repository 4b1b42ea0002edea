#include "api/pod_requests.h"

namespace nodesteward::api {
namespace {

// The API server fills in a missing request from its limit. A manifest that was never stored needs the same.
Resources requests_of(const Value& requirements) {
  Resources requests;
  for (Fields field(requirements); field.next();) {
    if (field.is(1, "limits")) decode_resources(field, requests);
  }
  for (Fields field(requirements); field.next();) {
    if (field.is(2, "requests")) decode_resources(field, requests);
  }
  return requests;
}

bool resize_is_infeasible(const Value& status) {
  for (Fields field(status); field.next();) {
    if (field.is(2, "conditions") && field.at(1, "type").view() == "PodResizePending")
      return field.at(5, "reason").view() == "Infeasible";
  }
  return false;
}

// During a resize a container holds the larger of what it has and what it wants.
Resources running_requests(const Value& container, const Value& status) {
  Resources requests = requests_of(container.at(8, "resources"));
  const auto name = container.at(1, "name").view();
  for (Fields entry(status); entry.next();) {
    if (!entry.is(8, "containerStatuses") && !entry.is(10, "initContainerStatuses")) continue;
    if (entry.at(1, "name").view() != name || !entry.at(11, "resources")) continue;
    Resources actual;
    Resources allocated;
    for (Fields field(entry.at(11, "resources")); field.next();) {
      if (field.is(2, "requests")) decode_resources(field, actual);
    }
    for (Fields field(entry.value()); field.next();) {
      if (field.is(10, "allocatedResources")) decode_resources(field, allocated);
    }
    actual.raise_to(allocated);
    if (resize_is_infeasible(status)) return actual;
    requests.raise_to(actual);
  }
  return requests;
}

void apply_pod_level(const Value& requirements, Resources& total) {
  for (Fields field(requirements); field.next();) {
    if (!field.is(2, "requests")) continue;
    field.for_each_entry([&](std::string_view name, const Value& value) {
      if (name == "cpu" || name == "memory" || name.starts_with("hugepages-"))
        total.at(name) = value.quantity(name == "cpu" ? Scale::milli : Scale::whole);
    });
  }
}

}  // namespace

Resources decode_effective_requests(const Value& spec, const Value& status) {
  Resources total;
  Resources sidecars;
  Resources init_peak;
  Resources overhead;
  Value pod_level;
  for (Fields field(spec); field.next();) {
    if (field.is(2, "containers")) total.add(running_requests(field, status));
    if (field.is(32, "overhead")) decode_resources(field, overhead);
    if (field.is(40, "resources")) pod_level = field.value();
    if (!field.is(20, "initContainers")) continue;
    if (field.at(24, "restartPolicy").view() == "Always") {
      sidecars.add(running_requests(field, status));
    } else {
      // It runs beside the sidecars that are listed before it.
      Resources needed = requests_of(field.at(8, "resources"));
      needed.add(sidecars);
      init_peak.raise_to(needed);
    }
  }
  total.add(sidecars);
  total.raise_to(init_peak);
  apply_pod_level(pod_level, total);
  total.add(overhead);
  std::erase_if(total.others, [](const auto& entry) { return entry.second == 0; });
  return total;
}

Resources decode_summed_limits(const Value& spec) {
  Resources total;
  for (Fields field(spec); field.next();) {
    const bool is_container = field.is(2, "containers") || field.is(20, "initContainers");
    if (!is_container && !field.is(40, "resources")) continue;
    Resources limits;
    for (Fields entry(is_container ? field.at(8, "resources") : field.value()); entry.next();) {
      if (entry.is(1, "limits")) decode_resources(entry, limits);
    }
    total.add({limits.cpu, limits.memory});
  }
  return total;
}

}  // namespace nodesteward::api
