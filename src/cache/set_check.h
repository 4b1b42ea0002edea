#pragma once

#include "base/yaml_reader.h"

namespace nodesteward::cache {

// Reports each fault of a CacheWorkerSet's manifest that shows without a cluster.
void check_set_manifest(const Field& manifest);

}  // namespace nodesteward::cache
