// The flags that say which cluster a command is about: a live one, or one that was saved to files.
#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "api/snapshot.h"
#include "cli/command.h"
#include "kube/cluster_reader.h"

namespace nodesteward::cli {

std::vector<Flag> access_flags(kube::AccessFlags& values);
Flag shared_namespaces_flag(std::optional<std::string>& value);
std::vector<std::string> parse_shared_namespaces(const std::optional<std::string>& value);

struct ClusterView {
  api::Snapshot snapshot;
  WallTime now;  // For files, the newest time in them.
  bool is_live = false;
  std::string in_namespace;
  std::vector<api::Gap> gaps{};  // What could not be read. They have been printed, except with Scope::everything.
};

class ClusterFlags {
 public:
  std::vector<Flag> describe();
  // Prints the errors and warnings, if there are any.
  std::expected<ClusterView, Exit> load(kube::Scope scope = kube::Scope::placement);
  // Call it before load(), which may then be called again and again.
  void follow_changes() { follow_ = kube::Follow::changes; }
  bool is_offline() const { return !files_.empty(); }
  bool reads(const std::string& path) const;
  // Null unless a live cluster has been loaded.
  kube::ClusterReader* reader() const { return reader_.get(); }

 private:
  std::expected<ClusterView, Exit> load_files() const;
  std::expected<ClusterView, Exit> load_live(kube::Scope scope);

  kube::Follow follow_ = kube::Follow::nothing;
  std::unique_ptr<kube::ClusterReader> reader_;
  kube::AccessFlags access_;
  std::optional<std::string> namespace_;
  std::optional<std::string> shared_namespaces_;
  std::vector<std::string> files_;
};

}  // namespace nodesteward::cli
