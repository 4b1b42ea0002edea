// Reads what `kubectl get -o yaml`, `-o json` or `kubectl cluster-info dump` saved: lists or single objects, of any
// kinds, in any number of files.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "document/diagnostics.h"
#include "document/json_tree.h"
#include "snapshot/container_log_filter.h"
#include "snapshot/snapshot.h"

namespace nodesteward::snapshot {

class ManifestReader {
 public:
  using OnProgress = std::function<void(std::size_t bytes_read)>;

  explicit ManifestReader(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  // Kinds that nodesteward does not use are ignored. Of two objects with one name, the later wins.
  void read(std::string_view bytes, const std::string& source);

  // The same for a file of any size. Large JSON is never whole in memory.
  // Of a directory it reads the JSON and YAML files, down to one level of subdirectories.
  Result<> read_file(const std::string& path, const std::string& source, const OnProgress& on_progress);

  Snapshot take_snapshot();
  // The newest time at which anything in the input happened.
  WallTime newest_time() const { return newest_; }

 private:
  Result<> read_directory(const std::string& path, int levels_below, const OnProgress& on_progress);
  Result<> read_one_file(const std::string& path, const std::string& source, const OnProgress& on_progress);
  void check_logs_ended(const ContainerLogFilter& logs, const std::string& source);
  void read_text(std::string_view text, const std::string& source, const MoreText& more);
  void read_document(const YamlPointer& document, const std::string& source);
  void read_item(const YamlPointer& item, std::string_view list_kind, const std::string& source);
  void read_object(const YamlPointer& object, std::string_view kind, const std::string& source);
  void note_time(const std::string& text);
  void note_times(const YamlNode& node);

  Diagnostics& diagnostics_;
  Snapshot snapshot_;
  api::Objects<api::NodeHeartbeat> heartbeats_;
  WallTime newest_;
  std::string newest_text_;
  std::size_t dumped_namespaces_ = 0;  // By `kubectl cluster-info dump`.
};

}  // namespace nodesteward::snapshot
