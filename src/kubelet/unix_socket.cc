#include "kubelet/unix_socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/paths.h"

namespace nodesteward::kubelet {
namespace {

using AddressCall = int (*)(int, const sockaddr*, socklen_t);

Result<UniqueFd> open_socket(const std::string& path, AddressCall call, std::string_view action) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  std::string name = path;
  UniqueFd directory;
  if (name.size() >= sizeof address.sun_path) {
    directory = UniqueFd(::open(parent_path(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!directory) return system_failure(action, path);
    name = fmt::format("/proc/self/fd/{}/{}", directory.get(), base_name(path));
  }
  if (name.size() >= sizeof address.sun_path) return failure(fmt::format("{} {}: the name is too long", action, path));
  name.copy(address.sun_path, name.size());

  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // On Linux, bind gives the file the socket's own mode.
  if (!socket || ::fchmod(socket.get(), 0600) != 0 ||
      call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return system_failure(action, path);
  return socket;
}

}  // namespace

Result<UniqueFd> listen_unix(const std::string& path) {
  auto socket = open_socket(path, ::bind, "listen on");
  if (socket && ::listen(socket->get(), SOMAXCONN) != 0) return system_failure("listen on", path);
  return socket;
}

Result<UniqueFd> connect_unix(const std::string& path) { return open_socket(path, ::connect, "connect to"); }

}  // namespace nodesteward::kubelet
