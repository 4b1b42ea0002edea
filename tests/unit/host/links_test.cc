#include "host/links.h"

#include <gmock/gmock.h>
#include <linux/devlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include "host/devlink.h"
#include "host/netlink.h"

namespace nodesteward::host {
namespace {

using netlink::attribute;
using netlink::bytes_of;
using testing::ElementsAre;

constexpr unsigned running = IFF_UP | IFF_RUNNING;

std::string message(std::uint16_t type, const std::string& body) { return bytes_of(nlmsghdr{0, type, 0, 0, 0}) + body; }

std::string link(int index, const std::string& name, unsigned flags, const std::string& more = "") {
  return message(RTM_NEWLINK, bytes_of(ifinfomsg{0, 0, 0, index, flags, 0}) + attribute(IFLA_IFNAME, name) + more);
}

std::string kind(const std::string& name, const std::string& data = "") {
  return attribute(IFLA_LINKINFO | NLA_F_NESTED, attribute(IFLA_INFO_KIND, name) + attribute(IFLA_INFO_DATA, data));
}

std::string route(std::uint8_t length, std::uint8_t table, int index) {
  return message(RTM_NEWROUTE, bytes_of(rtmsg{AF_INET, length, 0, 0, table, 0, 0, RTN_UNICAST, 0}) +
                                   attribute(RTA_OIF, bytes_of(index)));
}

std::vector<api::Interface> read(const std::vector<std::string>& messages) {
  LinkTable table;
  for (const auto& bytes : messages) table.add(bytes);
  return table.interfaces();
}

TEST(Links, NameTheirParentsAndBonds) {
  const auto links = read(
      {link(1, "lo", running | IFF_LOOPBACK), link(2, "eth0", running, attribute(IFLA_MASTER, bytes_of(4))),
       link(3, "eth1", IFF_UP, kind("veth") + attribute(IFLA_LINK, bytes_of(2))), link(4, "bond0", 0, kind("bond")),
       link(5, "bond0.7", running,
            kind("vlan", attribute(IFLA_VLAN_ID, bytes_of(std::uint16_t{7}))) + attribute(IFLA_LINK, bytes_of(4)))});
  using Link = api::Interface;
  EXPECT_THAT(
      links, ElementsAre(Link{.name = "bond0", .admin_down = true, .kind = "bond"},
                         Link{.name = "bond0.7", .up = true, .kind = "vlan", .parent = "bond0", .vlan = 7},
                         Link{.name = "eth0", .up = true, .member_of = "bond0"}, Link{.name = "eth1", .kind = "veth"}));
}

TEST(Links, HaveTheirOwnAddressAndNotTheirPeers) {
  const auto links =
      read({link(2, "ppp0", running), message(RTM_NEWADDR, bytes_of(ifaddrmsg{AF_INET, 24, 0, 0, 2}) +
                                                               attribute(IFA_ADDRESS, "\x0a\x01\x01\x01") +
                                                               attribute(IFA_LOCAL, "\x0a\x01\x01\x02"))});
  ASSERT_EQ(links.at(0).addresses.size(), 1U);
  EXPECT_EQ(links[0].addresses[0].text(), "10.1.1.2/24");
}

TEST(Links, OnlyTheFirstDefaultRouteOfTheMainTableCounts) {
  const auto links = read({link(2, "a", running), link(3, "b", running), route(0, 100, 2), route(8, RT_TABLE_MAIN, 2),
                           route(0, RT_TABLE_MAIN, 3), route(0, RT_TABLE_MAIN, 2)});
  EXPECT_FALSE(links.at(0).default_route);
  EXPECT_TRUE(links.at(1).default_route);
  EXPECT_FALSE(concerns_links(route(24, RT_TABLE_MAIN, 2)));
  EXPECT_TRUE(concerns_links(route(0, RT_TABLE_MAIN, 2)));
}

std::string default_route(std::uint8_t family, std::uint32_t metric, const std::string& next_hops) {
  return message(RTM_NEWROUTE, bytes_of(rtmsg{family, 0, 0, 0, RT_TABLE_MAIN, 0, 0, RTN_UNICAST, 0}) +
                                   attribute(RTA_PRIORITY, bytes_of(metric)) + next_hops);
}

TEST(Links, EachFamilysDefaultRoutesOfTheLowestMetricAreInUse) {
  const auto through = [](int index) { return attribute(RTA_OIF, bytes_of(index)); };
  const auto hop = [](int index) { return bytes_of(rtnexthop{sizeof(rtnexthop), 0, 0, index}); };
  const auto links = read({link(2, "a", running), link(3, "b", running), link(4, "c", running), link(5, "d", running),
                           default_route(AF_INET, 100, attribute(RTA_MULTIPATH, hop(2) + hop(3))),
                           default_route(AF_INET, 200, through(4)), default_route(AF_INET6, 1024, through(5)),
                           default_route(AF_INET6, 1024, through(2))});
  std::vector<std::pair<bool, bool>> routes;
  routes.reserve(links.size());
  for (const auto& found : links) routes.emplace_back(found.default_route, found.other_default_route);
  EXPECT_THAT(routes, ElementsAre(std::pair(true, false), std::pair(false, true), std::pair(false, false),
                                  std::pair(false, true)));
}

TEST(Links, AMessageCutAnywhereGivesTheLinkOrNothing) {
  const auto whole = link(2, "eth0", running, kind("vlan", attribute(IFLA_VLAN_ID, bytes_of(std::uint16_t{7}))));
  for (std::size_t length = 0; length <= whole.size(); ++length) {
    for (const auto& found : read({whole.substr(0, length)})) EXPECT_EQ(found.name, "eth0");
  }
}

TEST(Devlink, TellsTheRunningDdpProfile) {
  const auto version = [](std::uint16_t type, const char* name, const char* value) {
    return attribute(
        type, attribute(DEVLINK_ATTR_INFO_VERSION_NAME, name) + attribute(DEVLINK_ATTR_INFO_VERSION_VALUE, value));
  };
  const auto others =
      message(20, bytes_of(genlmsghdr{}) + version(DEVLINK_ATTR_INFO_VERSION_RUNNING, "fw.mgmt", "5.4") +
                      version(DEVLINK_ATTR_INFO_VERSION_STORED, "fw.app.name", "old"));
  EXPECT_EQ(decode_ddp_profile(others), "");
  EXPECT_EQ(decode_ddp_profile(others + version(DEVLINK_ATTR_INFO_VERSION_RUNNING, "fw.app.name", "ICE COMMS Package")),
            "ICE COMMS Package");
}

}  // namespace
}  // namespace nodesteward::host
