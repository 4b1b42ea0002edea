#include "cli/cluster_flags.h"

#include <fmt/core.h>

#include "api/dump.h"
#include "api/worker_pods.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/output.h"
#include "placement/resolution.h"

namespace nodesteward::cli {

std::vector<Flag> access_flags(kube::AccessFlags& values) {
  return {{"--kubeconfig", "FILE", "As for kubectl", &values.kubeconfig},
          {"--context", "NAME", "As for kubectl", &values.context}};
}

Flag shared_namespaces_flag(std::optional<std::string>& value) {
  return {"--shared-namespaces", "LIST", "Whose networks any profile may name\n(default kube-system)", &value};
}

std::vector<std::string> parse_shared_namespaces(const std::optional<std::string>& value) {
  if (!value) return api::NetworkCatalog().shared_namespaces;
  std::vector<std::string> names;
  for (const auto name : split(*value, ',')) {
    if (!trim(name).empty()) names.emplace_back(trim(name));
  }
  return names;
}

std::vector<Flag> ClusterFlags::describe() {
  auto flags = access_flags(access_);
  flags.push_back({"-n,--namespace", "NAME", "As for kubectl", &namespace_});
  flags.push_back({"-f,--filename", "FILE",
                   "Work offline on a file or folder that kubectl\nsaved; repeatable, and - is standard input",
                   &files_});
  flags.push_back(shared_namespaces_flag(shared_namespaces_));
  return flags;
}

bool ClusterFlags::reads(const std::string& path) const {
  const auto identity = identify_file(path);
  return identity && std::ranges::any_of(files_, [&](const auto& file) { return identify_file(file) == identity; });
}

std::expected<ClusterView, Exit> ClusterFlags::load_files() const {
  Diagnostics diagnostics;
  api::DumpReader reader(diagnostics);
  for (const auto& path : files_) {
    Progress progress;
    Result<> read;
    try {
      read = reader.read_file(input_path(path), path, [&](std::size_t bytes) {
        progress.show(fmt::format("Reading {}: {} MB so far", path, bytes / 10'000'000 * 10));
      });
    } catch (const std::bad_alloc&) {
      read = failure(fmt::format("read {}: out of memory", path));
    }
    progress.clear();
    if (!read) return std::unexpected(fail("cannot " + read.error().message));
  }
  print_diagnostics(diagnostics);
  if (diagnostics.has(Severity::error)) return std::unexpected(Exit::failed);
  auto snapshot = reader.take_snapshot();
  if (snapshot.nodes.empty())
    return std::unexpected(fail("the input has no Node; add what `kubectl get nodes -o yaml` prints"));
  const WallTime newest = reader.newest_time();
  return ClusterView{std::move(snapshot), newest == WallTime() ? wall_now() : newest, false,
                     namespace_.value_or("default")};
}

std::expected<ClusterView, Exit> ClusterFlags::load(kube::Scope scope) {
  auto view = files_.empty() ? load_live(scope) : load_files();
  if (!view) return view;
  view->snapshot.networks.shared_namespaces = parse_shared_namespaces(shared_namespaces_);
  placement::resolve_remaining_profiles(view->snapshot);
  // Whoever saved a file may have left the sets out, and then the label is all that it tells.
  if (scope == kube::Scope::everything && (view->is_live || !view->snapshot.worker_sets.empty()))
    api::keep_only_listed_workers(view->snapshot);
  return view;
}

std::expected<ClusterView, Exit> ClusterFlags::load_live(kube::Scope scope) {
  if (!reader_) {
    const auto access = kube::find_access(access_);
    if (!access) return std::unexpected(fail(access.error().message));
    reader_ = std::make_unique<kube::ClusterReader>(*access, follow_);
  }
  std::vector<api::Gap> gaps;
  auto snapshot = reader_->read(scope, gaps);
  if (!snapshot) return std::unexpected(fail(snapshot.error().message));
  if (scope != kube::Scope::everything) std::ranges::for_each(gaps, warn, &api::Gap::message);
  return ClusterView{std::move(*snapshot), wall_now(), true,
                     namespace_.value_or(reader_->client().access().default_namespace), std::move(gaps)};
}

}  // namespace nodesteward::cli
