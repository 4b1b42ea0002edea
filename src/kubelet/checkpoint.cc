#include "kubelet/checkpoint.h"

#include <cerrno>

#include "api/value.h"
#include "base/files.h"
#include "base/json_tree.h"
#include "base/paths.h"

namespace nodesteward::kubelet {

Result<PluginHoldings> decode_checkpoint(std::string_view text) {
  const auto tree = parse_served_json(text);
  if (!tree) return failure("the file is not valid JSON");
  PluginHoldings holdings;
  try {
    const auto data = api::Value(tree)["Data"];
    // It is null while no pod holds a device.
    if (!data.whole("PodDeviceEntries")) return failure("the file has no Data.PodDeviceEntries");
    for (const auto& entry : data.list("PodDeviceEntries")) {
      if (!entry["ResourceName"] || !entry.whole("DeviceIDs"))
        return failure("an entry lacks its ResourceName or DeviceIDs");
      // By NUMA node.
      for (const auto& by_node : entry.list("DeviceIDs")) {
        for (api::Fields id(by_node); id.next();)
          holdings[entry["ResourceName"].text()][id.text()] = "the pod with the UID " + entry["PodUID"].text();
      }
    }
  } catch (const api::DecodeError& error) {
    return failure((error.key.empty() ? "the file" : error.key) + " " + error.what());
  }
  return holdings;
}

Result<PluginHoldings> read_checkpoint(const std::string& plugin_directory) {
  constexpr std::size_t max_checkpoint_bytes = std::size_t{64} * 1024 * 1024;
  const auto path = join_path(plugin_directory, "kubelet_internal_checkpoint");
  const auto text = read_file(path, max_checkpoint_bytes);
  if (!text) return text.error().system_code == ENOENT ? Result<PluginHoldings>() : std::unexpected(text.error());
  auto holdings = decode_checkpoint(*text);
  if (!holdings) return failure("read " + path + ": " + holdings.error().message);
  return holdings;
}

}  // namespace nodesteward::kubelet
