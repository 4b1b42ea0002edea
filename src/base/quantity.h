// Kubernetes quantities, such as "500m", "1.5Gi" and "137482911n".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace nodesteward {

enum class Scale { whole = 0, milli = 3 };

// Larger values are capped here, so that sums over thousands of pods cannot overflow. It is 1 PiB.
inline constexpr std::int64_t max_quantity = std::int64_t{1} << 50U;

// Rounds away from zero, as the scheduler does.
std::optional<std::int64_t> parse_quantity(std::string_view text, Scale scale);

// For people: "250m" or "2", and "512Mi" or "1.5Gi".
std::string format_millicores(std::int64_t millicores);
std::string format_bytes(std::int64_t bytes);

}  // namespace nodesteward
