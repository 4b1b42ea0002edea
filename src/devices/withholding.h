// Decide: keeps from the kubelet a device whose file a pod holds under another ID, as after an edit of the config.
#pragma once

#include "devices/discovery.h"
#include "devices/id_keeper.h"

namespace nodesteward::devices {

// Marks one share of such a device unhealthy for each of those IDs. Files that the config shares are no reason for it.
void withhold_files_in_use(const ResourceConfig& resource, const Holdings& holdings, const ResolvePath& resolve,
                           Discovery& discovery);

}  // namespace nodesteward::devices
