#include "base/error.h"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

namespace nodesteward {

std::unexpected<Error> failure(std::string message) { return std::unexpected(Error{std::move(message)}); }

std::unexpected<Error> system_failure(std::string_view action, std::string_view subject) {
  const int code = errno;
  return std::unexpected(Error{fmt::format("{} {}: {}", action, subject, std::generic_category().message(code)), code});
}

}  // namespace nodesteward
