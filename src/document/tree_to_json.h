// Writes a parsed YAML or JSON tree as JSON text.
#pragma once

#include "document/yaml.h"

namespace nodesteward {

// A scalar without quotes becomes a number or a boolean if it reads as one.
std::string to_json(const YamlNode& node);

}  // namespace nodesteward
