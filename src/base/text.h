// Small string operations. Case rules are ASCII's and never depend on the locale.
#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nodesteward {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_alphanumeric(char c) { return is_digit(c) || is_letter(c); }

// Letters and digits, with any of `inner` between them.
bool is_word(std::string_view text, std::string_view inner);

// Words of lower-case letters, digits and dashes, with dots between them.
bool is_dns_name(std::string_view text);

int count_newlines(std::string_view text);

std::string_view trim(std::string_view text);
// Removes from the start of `text` what it returns.
std::string_view take_while(std::string_view& text, bool (*belongs)(char));
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

// Keeps empty parts. The views point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

template <class Texts>
std::string join(const Texts& parts, std::string_view separator) {
  std::string result;
  std::string_view before;
  for (const auto& part : parts) result.append(std::exchange(before, separator)).append(part);
  return result;
}

// The whole of `text` as a number, or nothing.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}
std::optional<double> parse_double(std::string_view text);

// Orders runs of digits by value, so gpu_2 comes before gpu_10.
bool natural_less(std::string_view a, std::string_view b);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearest_word(std::string_view word, std::span<const std::string_view> candidates);

bool is_utf8(std::string_view text);

// Escapes control characters and broken UTF-8, so that users' text cannot forge a log line or drive a terminal.
std::string printable(std::string_view text);

// In double quotes for a message, shortened if it is long.
std::string quote(std::string_view text);

// "a, b, c and 4 more".
std::string name_some(std::span<const std::string> names, std::size_t most = 3);

// "1 device", "2 devices".
std::string plural(std::size_t count, std::string_view noun);

}  // namespace nodesteward
