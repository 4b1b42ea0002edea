// IPv4 and IPv6 addresses with a prefix length.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nodesteward {

__extension__ using IpNumber = unsigned __int128;

struct IpPrefix {
  // "10.6.1.5/16". Host bits may be set.
  static std::optional<IpPrefix> parse(std::string_view text);
  // "10.6.1.5", which gets the full length.
  static std::optional<IpPrefix> parse_address(std::string_view text);
  // From 4 or 16 bytes in network order.
  static std::optional<IpPrefix> from_bytes(std::string_view bytes, int length);

  IpNumber address = 0;
  int length = 0;
  bool is_v6 = false;

  int full_length() const { return is_v6 ? 128 : 32; }
  // Without the host bits.
  IpPrefix subnet() const;
  // Whether one subnet lies within the other.
  bool overlaps(const IpPrefix& other) const;
  std::string text() const;

  bool operator==(const IpPrefix&) const = default;
};

}  // namespace nodesteward
