#include "base/ip.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace nodesteward {

std::optional<IpPrefix> IpPrefix::from_bytes(std::string_view bytes, int length) {
  IpPrefix prefix{.length = length, .is_v6 = bytes.size() == 16};
  if ((bytes.size() != 4 && !prefix.is_v6) || length < 0 || length > prefix.full_length()) return std::nullopt;
  for (const char byte : bytes) prefix.address = (prefix.address << 8U) | static_cast<unsigned char>(byte);
  return prefix;
}

std::optional<IpPrefix> IpPrefix::parse_address(std::string_view text) {
  const std::size_t size = text.contains(':') ? 16 : 4;
  std::array<char, 16> bytes{};
  if (text.contains('\0') || ::inet_pton(size == 4 ? AF_INET : AF_INET6, std::string(text).c_str(), bytes.data()) != 1)
    return std::nullopt;
  return from_bytes({bytes.data(), size}, static_cast<int>(8 * size));
}

std::optional<IpPrefix> IpPrefix::parse(std::string_view text) {
  const auto parts = split(text, '/');
  if (parts.size() != 2) return std::nullopt;
  auto prefix = parse_address(parts[0]);
  const auto length = parse_integer<unsigned char>(parts[1]);
  if (!prefix || !length || *length > prefix->length) return std::nullopt;
  prefix->length = *length;
  return prefix;
}

IpPrefix IpPrefix::subnet() const {
  const auto host_bits = static_cast<unsigned>(full_length() - length);
  return {length == 0 ? 0 : address >> host_bits << host_bits, length, is_v6};
}

bool IpPrefix::overlaps(const IpPrefix& other) const {
  const int shorter = std::min(length, other.length);
  return is_v6 == other.is_v6 &&
         IpPrefix{address, shorter, is_v6}.subnet() == IpPrefix{other.address, shorter, is_v6}.subnet();
}

std::string IpPrefix::text() const {
  std::array<unsigned char, 16> bytes{};
  IpNumber rest = address;
  for (auto i = static_cast<std::size_t>(full_length() / 8); i-- > 0; rest >>= 8U)
    bytes[i] = static_cast<unsigned char>(rest);
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  ::inet_ntop(is_v6 ? AF_INET6 : AF_INET, bytes.data(), buffer.data(), buffer.size());
  return std::string(buffer.data()) + "/" + std::to_string(length);
}

}  // namespace nodesteward
