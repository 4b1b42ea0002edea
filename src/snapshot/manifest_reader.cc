#include "snapshot/manifest_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "api/k8s/installation.h"
#include "api/nodesteward/cache_worker_set.h"
#include "api/nodesteward/crd_list.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "document/large_yaml.h"
#include "document/parse_limits.h"
#include "document/text_encoding.h"
#include "snapshot/heartbeats.h"

namespace nodesteward::snapshot {
namespace {

std::string_view item_kind_of(std::string_view list_kind) {
  return list_kind.ends_with("List") ? list_kind.substr(0, list_kind.size() - 4) : "";
}

bool looks_like_json(std::string_view text) {
  auto start = trim(text);
  if (start.starts_with('[')) start = trim(start.substr(1));
  return start.starts_with('{') && trim(start.substr(1)).starts_with('"') && !text.contains("\n---");
}

using KindsByLine = std::map<int, std::string_view>;

// In YAML kubectl sorts the keys, so a list tells its kind only below its items. A document's end has an empty kind.
KindsByLine find_list_kinds(std::string_view yaml) {
  constexpr std::string_view key = "kind: ";
  KindsByLine kinds;
  for (int number = 1; !yaml.empty(); ++number) {
    const auto line = yaml.substr(0, yaml.find('\n'));
    yaml.remove_prefix(std::min(line.size() + 1, yaml.size()));
    if (line.starts_with(key)) kinds[number] = line.substr(key.size());
    if (line.starts_with("---") || line.starts_with("...")) kinds[number] = "";
  }
  return kinds;
}

// Not if it may still turn out to be JSON, or if find_list_kinds needs the whole text for items without a kind.
bool can_read_yaml_in_pieces(std::string_view yaml) {
  if (trim(yaml).starts_with('{') || trim(yaml).starts_with('[')) return false;
  constexpr std::string_view key = "items:\n";
  for (auto at = yaml.find(key); at != std::string_view::npos; at = yaml.find(key, at + 1)) {
    const auto first = yaml.substr(at + key.size());
    if ((at == 0 || yaml[at - 1] == '\n') && !first.starts_with("- apiVersion:") && !first.starts_with("- kind:"))
      return false;
  }
  return true;
}

std::string key_of(const api::NodeMetrics& metrics) { return metrics.node; }
template <class T>
std::string key_of(const T& object) {
  return object.meta.key();
}

// Empty for the core group.
std::string_view group_of(std::string_view api_version) {
  return api_version.substr(0, api_version.contains('/') ? api_version.find('/') : 0);
}

// Other projects have kinds named Node or Volume too.
bool is_of_kind(const YamlPointer& object, std::string_view name, const api::Kind& kind) {
  if (name != kind.name) return false;
  const Value api_version = Value(object)["apiVersion"];
  return !api_version || group_of(api_version.view()) == group_of(kind.api_version());
}

template <class T>
void decode_into(api::Objects<T>& objects, const YamlPointer& object, std::string_view kind) {
  if (!is_of_kind(object, kind, T::kind)) return;
  if (Value(object)["metadata"]["name"].view().empty()) throw DecodeError(object->line, "metadata.name", "is required");
  objects.push_back(std::make_shared<const T>(T::decode(Value(object))));
}

template <class T>
void sort_and_keep_last(api::Objects<T>& objects) {
  std::map<std::string, std::shared_ptr<const T>> by_key;
  for (auto& object : objects) by_key[key_of(*object)] = object;
  objects.clear();
  for (auto& [key, object] : by_key) objects.push_back(std::move(object));
}

template <class Visitor>
void for_each_list(Snapshot& snapshot, const Visitor& visit) {
  auto& networks = snapshot.networks;
  [&](auto&... lists) { (visit(lists), ...); }(
      snapshot.nodes, snapshot.pods, snapshot.claims, snapshot.volumes, snapshot.csi_nodes, snapshot.policies,
      snapshot.reports, snapshot.profiles, snapshot.resource_claims, snapshot.templates, snapshot.spider_claims,
      networks.attachments, networks.spider_configs, networks.pools, networks.namespaces, snapshot.worker_sets,
      snapshot.webhooks, snapshot.budgets, snapshot.storage_classes, snapshot.csi_drivers, snapshot.device_classes,
      snapshot.vendor_slices, snapshot.device_taint_rules, snapshot.power_policies);
}

}  // namespace

void ManifestReader::read(std::string_view bytes, const std::string& source) {
  ContainerLogFilter logs;
  std::string text;
  // Before the encoding is checked, since a log may hold bytes that no text does. In UTF-16 the logs show only
  // afterwards.
  const auto drop_logs = [&] {
    if (!ContainerLogFilter::applies_to(bytes)) return;
    logs = {};
    bytes = text = logs.filter(bytes, true);
    check_logs_ended(logs, source);
  };
  drop_logs();
  if (!is_normal_text(bytes)) {
    auto converted = normalize_text(std::string(bytes));
    if (!converted) {
      diagnostics_.error({source, 0, ""}, converted.error().message);
      return;
    }
    bytes = text = std::move(*converted);
    drop_logs();
  }
  read_text(bytes, source, nullptr);
}

void ManifestReader::check_logs_ended(const ContainerLogFilter& logs, const std::string& source) {
  if (const auto line = logs.open_log_line())
    diagnostics_.error({source, *line, ""}, "the log that starts here has no end, so the dump was cut short");
}

Result<> ManifestReader::read_file(const std::string& path, const std::string& source, const OnProgress& on_progress) {
  // Every cluster has default, kube-node-lease, kube-public and kube-system.
  constexpr std::size_t fewest_namespaces = 4;
  dumped_namespaces_ = 0;
  auto outcome = is_directory(path) ? read_directory(path, 1, on_progress) : read_one_file(path, source, on_progress);
  if (dumped_namespaces_ > 0 && dumped_namespaces_ < fewest_namespaces) {
    diagnostics_.add(Severity::warning, {source, 0, ""},
                     fmt::format("has the pods of only {}, so nodes may look emptier than they are; save it with "
                                 "kubectl cluster-info dump --all-namespaces",
                                 plural(dumped_namespaces_, "namespace")));
  }
  return outcome;
}

Result<> ManifestReader::read_directory(const std::string& path, int levels_below, const OnProgress& on_progress) {
  const auto names = list_directory(path);
  if (!names) return std::unexpected(names.error());
  for (const auto& name : *names) {
    if (name.starts_with('.')) continue;
    const auto entry = join_path(path, name);
    Result<> outcome;
    if (is_directory(entry)) {
      if (levels_below > 0) outcome = read_directory(entry, levels_below - 1, on_progress);
    } else if (name.ends_with(".json") || name.ends_with(".yaml") || name.ends_with(".yml")) {
      outcome = read_one_file(entry, entry, on_progress);
    }
    if (!outcome) return outcome;
  }
  return {};
}

Result<> ManifestReader::read_one_file(const std::string& path, const std::string& source,
                                       const OnProgress& on_progress) {
  constexpr std::size_t largest_whole = std::size_t{4} * 1024 * 1024;
  constexpr std::size_t piece_bytes = std::size_t{64} * 1024;
  FilePieces file(path);
  ContainerLogFilter logs;
  std::size_t so_far = 0;
  bool has_ended = false;
  std::string piece;
  const MoreText more = [&] {
    for (piece.clear(); piece.empty() && !has_ended;) {
      const auto bytes = file.next(piece_bytes);
      has_ended = bytes.size() < piece_bytes;
      so_far += bytes.size();
      if (so_far > largest_whole) on_progress(so_far);
      piece = logs.filter(bytes, has_ended);
    }
    return std::string_view(piece);
  };
  std::string text;
  while (!has_ended && text.size() < largest_whole) text += more();
  if (!has_ended && is_normal_text(text) && (looks_like_json(text) || can_read_yaml_in_pieces(text))) {
    read_text(text, source, more);
  } else {
    // A binary file is refused by its start. An even length keeps UTF-16 whole.
    const bool is_text = !has_ended && normalize_text(text.substr(0, largest_whole)).has_value();
    while (is_text && !has_ended) {
      text += more();
      if (text.size() > max_whole_bytes) return failure(fmt::format("read {}: {}", path, too_large_to_read_whole));
    }
    if (file.outcome()) read(text, source);
  }
  if (has_ended) check_logs_ended(logs, source);
  return file.outcome();
}

void ManifestReader::read_text(std::string_view text, const std::string& source, const MoreText& more) {
  // Objects are decoded as they come, so a large list is never in memory as a tree.
  bool has_objects = false;
  const bool is_json = looks_like_json(text);
  std::optional<KindsByLine> later_kinds;
  const ItemHandler on_item = [&](const YamlPointer& item, std::string_view list_kind) {
    if (kind_of(*item).empty() && list_kind.empty() && !is_json && !more) {
      if (!later_kinds) later_kinds = find_list_kinds(text);
      if (const auto next = later_kinds->upper_bound(item->line); next != later_kinds->end()) list_kind = next->second;
    }
    if (kind_of(*item).empty() && item_kind_of(list_kind).empty()) return false;
    read_item(item, list_kind, source);
    return has_objects = true;
  };
  const auto diagnostics_before = diagnostics_.entries().size();
  const auto documents = is_json ? parse_json(text, source, diagnostics_, on_item, more)
                         : more  ? parse_large_yaml(text, source, diagnostics_, on_item, more)
                                 : parse_yaml(text, source, diagnostics_, on_item);
  if (!has_objects && documents.empty() && diagnostics_.entries().size() == diagnostics_before)
    diagnostics_.add(Severity::warning, {source, 0, ""}, "is empty");
  for (const auto& document : documents) read_document(document, source);
}

void ManifestReader::read_document(const YamlPointer& document, const std::string& source) {
  const auto kind = kind_of(*document);
  // Nothing else prints this list, and the dump has one for each namespace, even an empty one.
  if (kind == "ReplicationControllerList") ++dumped_namespaces_;
  if (document->kind == YamlNode::Kind::sequence) {
    for (const auto& item : document->items) read_document(item, source);
  } else if (kind.empty()) {
    diagnostics_.error({source, document->line, ""},
                       "this is not a Kubernetes object: it has no kind. Save one with kubectl get -o yaml or -o json");
  } else if (!kind.ends_with("List")) {
    read_object(document, kind, source);
  } else if (const auto items = std::ranges::find(document->entries, "items", &YamlEntry::key);
             items != document->entries.end()) {
    for (const auto& item : items->value->items) read_item(item, kind, source);
  }
}

// The API server's own lists name the kind once, for all items.
void ManifestReader::read_item(const YamlPointer& item, std::string_view list_kind, const std::string& source) {
  if (kind_of(*item).empty() && !item_kind_of(list_kind).empty()) {
    read_object(item, item_kind_of(list_kind), source);
  } else {
    read_document(item, source);
  }
}

void ManifestReader::read_object(const YamlPointer& object, std::string_view kind, const std::string& source) {
  try {
    for_each_list(snapshot_, [&](auto& objects) { decode_into(objects, object, kind); });
    decode_into(heartbeats_, object, kind);
    if (is_of_kind(object, kind, api::NodeMetrics::kind))
      decode_into(snapshot_.metrics ? *snapshot_.metrics : snapshot_.metrics.emplace(), object, kind);
    if (is_of_kind(object, kind, api::PowerPolicy::kind))
      api::read_power_spec(Field::document(object, source, diagnostics_));
    const bool is_own_group =
        group_of(Value(object)["apiVersion"].view()) == group_of(api::CordonPolicy::kind.api_version());
    if (const auto message = is_own_group ? api::unknown_kind_message(kind) : ""; !message.empty())
      throw DecodeError(object->line, "kind", message);
  } catch (const DecodeError& error) {
    diagnostics_.error({source, error.line, error.key}, error.what());
  }
  for (const auto known : {api::Node::kind.name, api::Pod::kind.name, api::NodeMetrics::kind.name}) {
    if (kind != known && equal_ignoring_case(kind, known))
      diagnostics_.add(Severity::warning, {source, object->line, "kind"},
                       fmt::format("{} is ignored; did you mean {}?", quote(kind), known));
  }
  if (kind == api::CordonPolicy::kind.name) api::read_cordon_spec(Field::document(object, source, diagnostics_));
  if (kind == api::ClaimProfile::kind.name) api::read_profile_spec(Field::document(object, source, diagnostics_));
  note_times(*object);
}

void ManifestReader::note_time(const std::string& text) {
  // Times in Kubernetes' own form sort as text, so only one that may be newer is parsed.
  if (text.size() == newest_text_.size() && text.ends_with('Z') && text.contains('T') && text <= newest_text_) return;
  if (const auto time = parse_time(text); time && *time > newest_) {
    newest_ = *time;
    newest_text_ = format_time(newest_);
  }
}

void ManifestReader::note_times(const YamlNode& node) {
  // Not deletionTimestamp, which lies in the future.
  constexpr std::array<std::string_view, 6> keys{"timestamp",          "creationTimestamp", "lastHeartbeatTime",
                                                 "lastTransitionTime", "observedAt",        "lastCheckTime"};
  for (const auto& item : node.items) note_times(*item);
  for (const auto& entry : node.entries) {
    const std::string_view key = entry.key;
    if (entry.value->kind == YamlNode::Kind::scalar) {
      if (contains(keys, key)) note_time(entry.value->text);
    } else if (key != "spec" && key != "labels" && key != "annotations" && key != "data") {
      note_times(*entry.value);
    }
  }
}

Snapshot ManifestReader::take_snapshot() {
  for_each_list(snapshot_, [](auto& objects) { sort_and_keep_last(objects); });
  if (snapshot_.metrics) sort_and_keep_last(*snapshot_.metrics);
  sort_and_keep_last(heartbeats_);
  add_heartbeats(snapshot_.reports, heartbeats_);
  std::erase_if(snapshot_.webhooks,
                [](const auto& config) { return config->meta.labels["app.kubernetes.io/name"] != api::field_manager; });
  snapshot_.has_all_claims = !snapshot_.claims.empty();
  return std::move(snapshot_);
}

}  // namespace nodesteward::snapshot
