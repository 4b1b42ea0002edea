#include "host/links.h"

#include <fmt/core.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "base/unique_fd.h"

namespace nodesteward::host {
namespace {

constexpr int max_dump_tries = 10;
constexpr std::size_t buffer_bytes = std::size_t{32} * 1024;

// What is missing reads as zeros.
template <class T>
T read_as(std::string_view bytes) {
  T value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

std::string_view after(std::string_view bytes, std::size_t length) {
  return bytes.substr(std::min<std::size_t>(NLMSG_ALIGN(length), bytes.size()));
}

std::string read_text(std::string_view bytes) { return printable(bytes.substr(0, bytes.find('\0'))); }

class Attributes {
 public:
  explicit Attributes(std::string_view bytes) {
    for (auto head = read_as<rtattr>(bytes); head.rta_len >= sizeof head && head.rta_len <= bytes.size();
         head = read_as<rtattr>(bytes)) {
      values_.emplace_back(head.rta_type & NLA_TYPE_MASK, bytes.substr(sizeof head, head.rta_len - sizeof head));
      bytes = after(bytes, head.rta_len);
    }
  }

  // Empty if there is none.
  std::string_view operator[](int type) const {
    const auto found = std::ranges::find(values_, type, &Entry::first);
    return found == values_.end() ? std::string_view() : found->second;
  }
  const auto& all() const { return values_; }

 private:
  using Entry = std::pair<int, std::string_view>;
  std::vector<Entry> values_;
};

std::string format_mac(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes)
    text += fmt::format("{}{:02x}", text.empty() ? "" : ":", static_cast<unsigned char>(byte));
  return text;
}

bool is_default_route(std::string_view body) {
  const auto route = read_as<rtmsg>(body);
  return (route.rtm_family == AF_INET || route.rtm_family == AF_INET6) && route.rtm_dst_len == 0 &&
         route.rtm_table == RT_TABLE_MAIN && route.rtm_type == RTN_UNICAST;
}

// False if the table changed while it was read.
Result<bool> dump(int socket, std::uint16_t type, LinkTable& table) {
  struct {
    nlmsghdr head;
    ifinfomsg any_family;
  } request{};
  request.head = {sizeof request, type, NLM_F_REQUEST | NLM_F_DUMP, type, 0};
  if (::send(socket, &request, sizeof request, 0) < 0) return system_failure("ask the kernel for", "its links");
  std::string buffer(buffer_bytes, '\0');
  bool is_whole = true;
  while (true) {
    const ssize_t length = ::recv(socket, buffer.data(), buffer.size(), 0);
    if (length < 0 && errno == EINTR) continue;
    if (length < 0) return system_failure("read", "the kernel's links");
    for (std::string_view rest(buffer.data(), static_cast<std::size_t>(length)); !rest.empty();) {
      const auto head = read_as<nlmsghdr>(rest);
      if (head.nlmsg_len < sizeof head || head.nlmsg_len > rest.size())
        return failure("read the kernel's links: a message is cut short");
      is_whole &= (head.nlmsg_flags & NLM_F_DUMP_INTR) == 0;
      if (head.nlmsg_type == NLMSG_DONE || head.nlmsg_type == NLMSG_ERROR) {
        errno = -read_as<int>(after(rest, sizeof head));
        if (errno > 0) return system_failure("list", "the kernel's links");
        return is_whole;
      }
      table.add(rest.substr(0, head.nlmsg_len));
      rest = after(rest, head.nlmsg_len);
    }
  }
}

}  // namespace

void LinkTable::add(std::string_view message) {
  const auto type = read_as<nlmsghdr>(message).nlmsg_type;
  const auto body = after(message, sizeof(nlmsghdr));
  if (type == RTM_NEWLINK) add_link(body);
  if (type == RTM_NEWADDR) add_address(body);
  if (type == RTM_NEWROUTE) add_route(body);
}

void LinkTable::add_link(std::string_view body) {
  const auto head = read_as<ifinfomsg>(body);
  const Attributes attributes(after(body, sizeof head));
  const Attributes info(attributes[IFLA_LINKINFO]);
  api::Interface link{.name = read_text(attributes[IFLA_IFNAME]),
                      .admin_down = (head.ifi_flags & IFF_UP) == 0,
                      .kind = read_text(info[IFLA_INFO_KIND]),
                      .mtu = read_as<std::uint32_t>(attributes[IFLA_MTU])};
  if (link.name.empty() || (head.ifi_flags & IFF_LOOPBACK) != 0) return;
  // A bridge takes its carrier and its MAC address from its ports, which come and go with pods.
  const bool is_bridge = link.kind == "bridge";
  link.up = !link.admin_down && (is_bridge || (head.ifi_flags & IFF_RUNNING) != 0);
  if (!is_bridge) link.mac = format_mac(attributes[IFLA_ADDRESS]);
  if (link.kind == "vlan") link.vlan = read_as<std::uint16_t>(Attributes(info[IFLA_INFO_DATA])[IFLA_VLAN_ID]);
  const Attributes properties(attributes[IFLA_PROP_LIST]);
  for (const auto& [type, value] : properties.all()) {
    if (type == IFLA_ALT_IFNAME) link.alt_names.push_back(read_text(value));
  }
  // For a veth it is the peer, and in another namespace the number means another link.
  const bool has_parent = link.kind != "veth" && attributes[IFLA_LINK_NETNSID].empty();
  links_[head.ifi_index] = {std::move(link), has_parent ? read_as<int>(attributes[IFLA_LINK]) : 0,
                            read_as<int>(attributes[IFLA_MASTER])};
}

void LinkTable::add_address(std::string_view body) {
  const auto head = read_as<ifaddrmsg>(body);
  const Attributes attributes(after(body, sizeof head));
  // On a point-to-point link IFA_ADDRESS is the peer's.
  const auto address =
      IpPrefix::from_bytes(attributes[attributes[IFA_LOCAL].empty() ? IFA_ADDRESS : IFA_LOCAL], head.ifa_prefixlen);
  const auto entry = links_.find(static_cast<int>(head.ifa_index));
  if (!address || entry == links_.end() || (head.ifa_family != AF_INET && head.ifa_family != AF_INET6)) return;
  const bool is_fleeting = address->is_v6 && (head.ifa_scope != RT_SCOPE_UNIVERSE ||
                                              (head.ifa_flags & (IFA_F_TEMPORARY | IFA_F_DADFAILED)) != 0);
  auto& link = entry->second.link;
  // kube-proxy puts the address of every Service on kube-ipvs0.
  if (!is_fleeting && link.name != "kube-ipvs0" && link.addresses.size() < max_addresses)
    link.addresses.push_back(*address);
}

void LinkTable::add_route(std::string_view body) {
  if (has_default_route_ || !is_default_route(body)) return;
  const Attributes attributes(after(body, sizeof(rtmsg)));
  const auto entry =
      links_.find(attributes[RTA_OIF].empty() ? read_as<rtnexthop>(attributes[RTA_MULTIPATH]).rtnh_ifindex
                                              : read_as<int>(attributes[RTA_OIF]));
  if (entry != links_.end()) has_default_route_ = entry->second.link.default_route = true;
}

std::vector<api::Interface> LinkTable::interfaces() const {
  const auto name_of = [&](int index) { return links_.contains(index) ? links_.at(index).link.name : ""; };
  std::vector<api::Interface> list;
  for (const auto& [index, entry] : links_) {
    auto& link = list.emplace_back(entry.link);
    if (entry.parent != index) link.parent = name_of(entry.parent);
    link.member_of = name_of(entry.master);
  }
  std::ranges::sort(list, natural_less, &api::Interface::name);
  return list;
}

Result<std::vector<api::Interface>> list_links() {
  const UniqueFd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!socket) return system_failure("open", "a netlink socket");
  for (int tries = 0; tries < max_dump_tries; ++tries) {
    LinkTable table;
    bool is_whole = true;
    for (const std::uint16_t type : {RTM_GETLINK, RTM_GETADDR, RTM_GETROUTE}) {
      const auto dumped = dump(socket.get(), type, table);
      if (!dumped) return std::unexpected(dumped.error());
      is_whole &= *dumped || type == RTM_GETROUTE;
    }
    if (is_whole) return table.interfaces();
  }
  return failure("list the kernel's links: they keep changing");
}

bool concerns_links(std::string_view message) {
  const auto type = read_as<nlmsghdr>(message).nlmsg_type;
  return (type != RTM_NEWROUTE && type != RTM_DELROUTE) || is_default_route(after(message, sizeof(nlmsghdr)));
}

}  // namespace nodesteward::host
