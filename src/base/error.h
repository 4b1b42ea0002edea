// Operating errors are values. People read `message`; only the layer that handles an error logs it.
#pragma once

#include <expected>
#include <string>
#include <string_view>

namespace nodesteward {

struct Error {
  std::string message;
  int system_code = 0;  // The errno behind it, for callers that branch on the cause; 0 if there is none.
};

template <class T = void>
using Result = std::expected<T, Error>;

std::unexpected<Error> failure(std::string message);

// Fails as "<action> <subject>: <what errno says>". Call it straight after the system call.
std::unexpected<Error> system_failure(std::string_view action, std::string_view subject);

}  // namespace nodesteward
