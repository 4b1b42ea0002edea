#pragma once

#include "base/yaml_reader.h"
#include "devices/config.h"

namespace nodesteward::devices {

// Reads one entry of `groups`. The result means nothing if an error was reported.
Group read_group(const Field& field);

}  // namespace nodesteward::devices
