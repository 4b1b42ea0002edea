#pragma once

#include <optional>
#include <string>

#include "base/yaml_reader.h"
#include "devices/config.h"

namespace nodesteward::devices {

inline constexpr std::string_view default_domain = "devic.es";

// What the flags and the rest of the file give to each resource that does not say otherwise.
struct ResourceDefaults {
  std::optional<std::string> domain;
  bool cdi = false;
};

// Reads a `domain` key, and reports one that Kubernetes would refuse.
std::optional<std::string> read_domain(const Field& field);

// Reads one entry of `devices`. Returns nothing if it has no usable name. Any other fault is only reported.
std::optional<ResourceConfig> read_resource(const Field& field, const ResourceDefaults& defaults);

}  // namespace nodesteward::devices
