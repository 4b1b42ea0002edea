#pragma once

#include <string_view>

namespace nodesteward {

std::string_view version();

}  // namespace nodesteward
