#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "agent/config.h"
#include "alluxio/fluid_gaps.h"
#include "alluxio/validation.h"
#include "api/nodesteward/alluxio_runtime.h"
#include "api/nodesteward/cache_worker_set.h"
#include "api/nodesteward/crd_list.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/render/output.h"
#include "snapshot/manifest_reader.h"
#include "workerset/set_validation.h"

namespace nodesteward::cli {
namespace {

struct InputManifest {
  Field field;
  std::string kind{};
  std::string api_version{};
  std::string name{};
  std::string in_namespace{};  // Empty if it names none.
  bool is_checked = false;

  // Other projects have kinds of the same names.
  bool is(const api::Kind& wanted) const {
    return kind == wanted.name && split(api_version, '/').front() == split(wanted.api_version(), '/').front();
  }
  std::string key() const { return api::qualified_name(name, in_namespace.empty() ? "default" : in_namespace); }
};

// Must not move, because the manifests point to `diagnostics`.
struct InputFile {
  std::string path{};
  Diagnostics diagnostics{};
  std::optional<agent::Config> config{};  // Set if the file has no manifests.
  std::vector<InputManifest> manifests{};
  std::vector<std::pair<int, std::string>> unchecked{};  // Line and description.
};

void add_manifests(const Field& field, std::vector<InputManifest>& manifests) {
  const auto kind = field.require("kind").text().value_or("");
  const auto api_version = field.require("apiVersion").text().value_or("");
  if (kind.ends_with("List") && (kind == "List" || field["items"])) {
    for (const auto& item : field["items"].items()) add_manifests(item, manifests);
    return;
  }
  // Reads a name without validating it, since the object may be another project's.
  const auto text_of = [](const Field& value) { return value ? value.node()->text : ""; };
  manifests.push_back(
      {field, kind, api_version, text_of(field["metadata"]["name"]), text_of(field["metadata"]["namespace"])});
}

void read_input(InputFile& file) {
  const auto saved = agent::read_config_file(file.path);
  Diagnostics syntax;
  const auto documents = parse_yaml(saved.content.value_or(""), file.path, syntax);
  const auto is_manifest = [&](const YamlPointer& node) {
    return static_cast<bool>(Field::document(node, "", syntax)["kind"]);
  };
  if (std::ranges::none_of(documents, is_manifest)) {
    file.config = agent::parse_config({saved}, {}, file.diagnostics).value_or(agent::Config());
    return;
  }
  for (const auto& document : documents)
    add_manifests(Field::document(document, file.path, file.diagnostics), file.manifests);
}

// For the kinds of other projects that ClaimProfiles refer to. Returns whether the manifest is of kind T.
template <class T, class Problem>
bool check_as(const InputManifest& manifest, const Problem& problem_of) {
  if (manifest.kind != T::kind.name) return false;
  try {
    if (const std::string problem = problem_of(T::decode(Value(manifest.field.node()))); !problem.empty())
      manifest.field.error(problem);
  } catch (const DecodeError& error) {
    manifest.field.error(error.key + ": " + error.what());
  }
  return true;
}

bool check_network_manifest(const InputManifest& manifest) {
  const auto of_network = [](const auto& network) { return network.config.problem; };
  return check_as<api::NetworkAttachment>(manifest, of_network) ||
         check_as<api::SpiderMultusConfig>(manifest, of_network) ||
         check_as<api::IpPool>(manifest, [](const auto& pool) { return pool.rules.problem; }) ||
         check_as<api::SpiderClaimParameter>(manifest, [](const auto& claim) { return claim.problem; });
}

// The SR-IOV and RDMA plugins get their configs from a ConfigMap, in which the SR-IOV network operator keeps one for
// each node. Returns whether there is any.
bool check_config_map(const InputManifest& manifest, InputFile& file) {
  const Field data = manifest.field["data"];
  if (!data || data.node()->entries.empty()) return false;
  std::vector<std::pair<int, std::string>> others;
  for (const auto& [key, entry] : data.entries()) {
    const auto text = entry ? entry.node()->text : "";
    if (const auto lower = to_lower(text); !lower.contains("resourcelist") && !lower.contains("configlist")) {
      others.emplace_back(entry.place().line, fmt::format("the key {} of ConfigMap {}", key, manifest.name));
      continue;
    }
    Diagnostics own;
    agent::parse_config({{key, text}}, {}, own);
    for (const auto& [severity, place, message] : own.entries())
      entry.report(severity, place.field.empty() ? message : place.field + ": " + message);
  }
  if (others.size() == data.node()->entries.size()) return false;
  std::ranges::move(others, std::back_inserter(file.unchecked));
  return true;
}

// The Dataset in the runtime's own file, or else the only one in the others. Null if there is none.
InputManifest* find_dataset(const InputManifest& runtime, const InputFile& own, std::deque<InputFile>& files) {
  std::vector<InputManifest*> in_own;
  std::vector<InputManifest*> in_others;
  for (auto& file : files) {
    for (auto& manifest : file.manifests) {
      if (manifest.is(api::Dataset::kind) && manifest.key() == runtime.key())
        (&file == &own ? in_own : in_others).push_back(&manifest);
    }
  }
  if (!in_own.empty()) return in_own.back();
  return in_others.size() == 1 ? in_others.front() : nullptr;
}

bool is_own_manifest(const InputManifest& manifest) {
  return manifest.kind == api::CordonPolicy::kind.name || manifest.kind == api::ClaimProfile::kind.name ||
         (manifest.api_version.starts_with("nodesteward.dev/") && manifest.kind != api::NodeReport::kind.name &&
          manifest.kind != api::NodeHeartbeat::kind.name);
}

void check_own_manifest(const InputManifest& manifest, const InputFile& file, std::deque<InputFile>& files) {
  const Field& field = manifest.field;
  const auto api_version = api::CordonPolicy::kind.api_version();
  if (manifest.api_version != api_version) field["apiVersion"].error(fmt::format("must be {}", api_version));
  if (auto message = api::unknown_kind_message(manifest.kind); !message.empty())
    field["kind"].error(std::move(message));
  field.require("metadata").require("name");
  if (manifest.kind == api::CordonPolicy::kind.name) api::read_cordon_spec(field);
  if (manifest.kind == api::PowerPolicy::kind.name) api::read_power_spec(field);
  if (manifest.kind == api::ClaimProfile::kind.name) api::read_profile_spec(field);
  if (manifest.kind == api::CacheWorkerSet::kind.name) workerset::check_set_manifest(field);
  if (manifest.kind == api::AlluxioRuntime::kind.name) {
    auto* dataset = find_dataset(manifest, file, files);
    alluxio::check_runtime_manifest(field, dataset != nullptr ? &dataset->field : nullptr);
    if (dataset != nullptr) dataset->is_checked = true;
  }
}

void check_manifests(InputFile& file, std::deque<InputFile>& files) {
  for (auto& manifest : file.manifests) {
    if (is_own_manifest(manifest)) {
      check_own_manifest(manifest, file, files);
      manifest.is_checked = true;
    } else if (manifest.kind == "ConfigMap") {
      manifest.is_checked = check_config_map(manifest, file);
    } else if (check_network_manifest(manifest)) {
      manifest.is_checked = true;
    }
  }
}

void check_fluid_gaps(std::deque<InputFile>& files) {
  alluxio::FluidObjects fluid;
  for (const auto& file : files) {
    for (const auto& manifest : file.manifests) fluid.add(manifest.field.node());
  }
  for (auto& file : files) {
    for (auto& manifest : file.manifests) {
      const auto gap = fluid.gap_of(manifest.field.node());
      if (!gap) continue;
      manifest.field.report(gap->blocks_object ? Severity::warning : Severity::notice, gap->message + ". " + gap->fix);
      manifest.is_checked |= gap->blocks_object;
    }
  }
}

std::string describe_unchecked(const InputManifest& manifest) {
  auto text = fmt::format("{} {}{}{}", manifest.kind, manifest.in_namespace, manifest.in_namespace.empty() ? "" : "/",
                          manifest.name);
  if (manifest.is(api::Dataset::kind)) return text + ", which no AlluxioRuntime of nodesteward.dev in these files uses";
  text = fmt::format("{} ({})", trim(text), manifest.api_version);
  if (!alluxio::is_fluids(manifest.api_version)) return text;
  return text + (manifest.kind == api::AlluxioRuntime::kind.name
                     ? ", which stays with Fluid until its apiVersion is nodesteward.dev/v1alpha1"
                     : ", which stays with Fluid");
}

std::string describe(const agent::Config& config) {
  const auto libraries = config.network.libraries.size();
  auto text = plural(config.resources.size(), "resource");
  if (libraries > 0) text += fmt::format(", {} {}", libraries, libraries == 1 ? "library" : "libraries");
  if (config.reclaim.enabled) text += config.reclaim.dry_run ? ", reclaim in a dry run" : ", reclaim on";
  return text;
}

// Returns whether the file has passed.
bool print_result(InputFile& file) {
  const auto checked = static_cast<std::size_t>(std::ranges::count_if(file.manifests, &InputManifest::is_checked));
  for (const auto& manifest : file.manifests) {
    if (!manifest.is_checked && !manifest.kind.empty())
      file.unchecked.emplace_back(manifest.field.place().line, describe_unchecked(manifest));
  }
  if (!file.config && checked == 0)
    file.diagnostics.error({file.path, 0, ""}, "has neither an agent config nor a manifest that nodesteward uses");
  print_diagnostics(file.diagnostics);
  const bool passed = !file.diagnostics.has(Severity::warning);
  const auto content = file.config ? describe(*file.config) : plural(checked, "manifest");
  fmt::print("{}: {}{}\n", printable(file.path), passed ? "ok, " + content : "failed",
             file.unchecked.empty() ? "" : fmt::format("; {} not checked", file.unchecked.size()));
  std::ranges::stable_sort(file.unchecked, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [line, what] : file.unchecked)
    fmt::print("{}:{}: not checked: {}\n", printable(file.path), line, printable(what));
  return passed;
}

// Each config stands alone, because those of different node pools may well name the same resource.
Exit run_check(const std::vector<std::string>& paths) {
  std::deque<InputFile> files;
  for (const auto& path : paths) read_input(files.emplace_back(InputFile{.path = path}));
  for (auto& file : files) check_manifests(file, files);
  check_fluid_gaps(files);
  Exit status = Exit::done;
  for (auto& file : files) {
    if (!print_result(file)) status = Exit::failed;
  }
  return status;
}

}  // namespace

Command check_command() {
  const auto paths = std::make_shared<std::vector<std::string>>();
  return {.name = "check",
          .summary = "Validate agent configs and nodesteward manifests",
          .examples = R"(  nodesteward check config.yaml
  nodesteward check pools/*.yaml cordon-policy.yaml)",
          .flags = {{"FILE", "", "Files to check; - is standard input", paths.get()}},
          .run = [paths] { return run_check(*paths); }};
}

}  // namespace nodesteward::cli
