#include "kubelet/cdi_catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/paths.h"
#include "base/text.h"
#include "base/yaml_reader.h"
#include "kubelet/cdi_file.h"
#include "kubelet/resource_names.h"

namespace nodesteward::kubelet {
namespace {

// An unknown key voids a whole file for the runtime, so here it must too: a pod would be admitted and never start.
std::vector<DeviceNode> read_nodes(const Field& edits) {
  std::vector<DeviceNode> nodes;
  edits.expect_mapping({"env", "deviceNodes", "netDevices", "hooks", "mounts", "intelRdt", "additionalGids"});
  for (const auto& node : edits["deviceNodes"].items()) {
    if (!node.expect_mapping({"path", "hostPath", "type", "major", "minor", "fileMode", "permissions", "uid", "gid"}))
      continue;
    const auto path = node.require("path").text().value_or("");
    // Given a type and numbers, the runtime makes the node without looking at the host.
    const bool needs_host_file = !node["type"] || !node["major"];
    nodes.push_back({.host_path = needs_host_file ? node["hostPath"].text().value_or(path) : "",
                     .container_path = path,
                     .permissions = node["permissions"].text().value_or("rwm")});
  }
  for (const auto& mount : edits["mounts"].items()) {
    if (!mount.expect_mapping({"hostPath", "containerPath", "options", "type"})) continue;
    mount.require("hostPath");
    mount.require("containerPath");
  }
  return nodes;
}

std::vector<CdiDefinition> read_spec(const Field& spec) {
  std::vector<CdiDefinition> definitions;
  if (!spec.expect_mapping({"cdiVersion", "kind", "annotations", "devices", "containerEdits"})) return definitions;
  const auto version = spec.require("cdiVersion").text().value_or("");
  const bool before_0_5 = version.starts_with("0.") && natural_less(version, "0.5");
  const auto kind = spec.require("kind").text();
  if (kind && !is_cdi_kind(*kind)) spec["kind"].error(quote(*kind) + " is not of the form vendor/class");
  const auto shared_nodes = read_nodes(spec["containerEdits"]);

  std::set<std::string> names;
  for (const auto& device : spec.require("devices").items()) {
    if (!device.expect_mapping({"name", "annotations", "containerEdits"})) continue;
    const auto name = device.require("name").text().value_or("");
    if (!is_cdi_device_name(name) || !names.insert(name).second)
      device["name"].error(quote(name) + " is not a CDI device name, or is given twice");
    const Field edits = device.require("containerEdits");
    if (edits && edits.entries().empty()) edits.error("is empty");
    const auto nodes = read_nodes(edits);
    const bool renames_node = std::ranges::any_of(
        nodes, [](const auto& node) { return !node.host_path.empty() && node.host_path != node.container_path; });
    if (before_0_5 && (renames_node || (!name.empty() && is_digit(name.front()))))
      spec["cdiVersion"].error("must be 0.5.0 or newer for hostPath, and for a name that starts with a digit");
    definitions.push_back({kind.value_or(""), name, spec.place().source, nodes, shared_nodes, ""});
  }
  return definitions;
}

Result<std::vector<CdiDefinition>> read_spec_file(host::HostView& host, const std::string& path) {
  const auto text = host.read(path, max_yaml_bytes);
  if (!text) return std::unexpected(text.error());
  Diagnostics diagnostics;
  std::vector<CdiDefinition> definitions;
  if (const auto documents = parse_yaml(*text, path, diagnostics); !documents.empty())
    definitions = read_spec(Field::document(documents.front(), path, diagnostics));
  if (diagnostics.has(Severity::warning)) return failure(diagnostics.entries().front().text());
  return definitions;
}

}  // namespace

CdiCatalog read_cdi_catalog(host::HostView& host) {
  CdiCatalog catalog;
  std::map<std::string, std::size_t> positions;
  for (const std::string_view directory : {std::string_view("/etc/cdi"), default_cdi_directory}) {
    for (const auto& name : host.list(directory)) {
      if (name.starts_with(file_stem_prefix) || !(name.ends_with(".json") || name.ends_with(".yaml"))) continue;
      auto definitions = read_spec_file(host, join_path(directory, name));
      if (!definitions) {
        catalog.notes.push_back("passed over a CDI file: " + definitions.error().message);
        continue;
      }
      for (auto& definition : *definitions) {
        const auto [entry, is_new] = positions.emplace(definition.qualified_name(), catalog.definitions.size());
        if (is_new) {
          catalog.definitions.push_back(std::move(definition));
          continue;
        }
        // The later directory wins. Within one directory, neither file does.
        CdiDefinition& earlier = catalog.definitions[entry->second];
        if (parent_path(earlier.file) == directory)
          definition.problem = fmt::format("it is defined in both {} and {}", earlier.file, definition.file);
        earlier = std::move(definition);
      }
    }
  }
  return catalog;
}

}  // namespace nodesteward::kubelet
