#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace nodesteward {

// Turns a text file as editors and shells save it (a BOM, UTF-16, CRLF or CR) into UTF-8 with LF line ends.
Result<std::string> normalize_text(std::string_view bytes);

}  // namespace nodesteward
