#include "host/kernel_events.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "host/links.h"

namespace nodesteward::host {
namespace {

constexpr unsigned kernel_uevent_group = 1;

bool drain(int fd, KernelEvents events) {
  bool changed = false;
  std::array<char, 512> start{};  // The kernel drops the rest of a longer message.
  while (true) {
    const ssize_t length = ::recv(fd, start.data(), start.size(), 0);
    if (length < 0 && errno != ENOBUFS) return changed;
    const bool overflowed = length < 0;
    const std::string_view message(start.data(), overflowed ? 0 : static_cast<std::size_t>(length));
    changed |= overflowed || (events == KernelEvents::hardware ? concerns_hardware(message) : concerns_links(message));
  }
}

}  // namespace

bool concerns_hardware(std::string_view uevent) {
  const auto path = uevent.substr(uevent.find('@') + 1);
  return path.starts_with("/devices/") && !path.starts_with("/devices/virtual/net/") &&
         !path.starts_with("/devices/virtual/bdi/");
}

Result<std::unique_ptr<ReadWatch>> watch_kernel(EventLoop& loop, KernelEvents events, Callback on_change) {
  const bool links = events != KernelEvents::hardware;
  UniqueFd socket(
      ::socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, links ? NETLINK_ROUTE : NETLINK_KOBJECT_UEVENT));
  sockaddr_nl address{};
  address.nl_family = AF_NETLINK;
  address.nl_groups = links ? RTMGRP_LINK : kernel_uevent_group;
  if (events == KernelEvents::network)
    address.nl_groups |= RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE;
  if (!socket || ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return system_failure("listen for", links ? "link events" : "hardware events");
  return std::make_unique<ReadWatch>(loop, std::move(socket), [events, on_change = std::move(on_change)](int fd) {
    if (drain(fd, events)) on_change();
  });
}

}  // namespace nodesteward::host
