#pragma once

#include "base/yaml_reader.h"

namespace nodesteward::cache {

// Reports what the controller would refuse in an AlluxioRuntime's manifest, and notes each field that it would ignore.
void check_runtime_manifest(const Field& manifest);

}  // namespace nodesteward::cache
