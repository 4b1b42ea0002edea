#include "kube/access.h"

#include <unistd.h>

#include <cstdlib>

#include "base/files.h"
#include "base/text.h"
#include "kube/kubeconfig.h"

namespace nodesteward::kube {
namespace {

constexpr std::string_view service_account = "/var/run/secrets/kubernetes.io/serviceaccount/";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::vector<std::string> kubeconfig_paths(const AccessFlags& flags, bool with_home) {
  if (flags.kubeconfig && !flags.kubeconfig->empty()) return {*flags.kubeconfig};
  auto list = variable("KUBECONFIG");
  if (list.empty() && with_home) list = variable("HOME") + "/.kube/config";
  std::vector<std::string> paths;
  for (const auto path : split(list, ':')) {
    if (exists(std::string(path))) paths.emplace_back(path);
  }
  return paths;
}

std::optional<Access> in_cluster_access() {
  const auto file = [](const char* name) { return std::string(service_account) + name; };
  const auto host = variable("KUBERNETES_SERVICE_HOST");
  const auto port = parse_integer<std::uint16_t>(variable("KUBERNETES_SERVICE_PORT"));
  if (host.empty() || !port || !exists(file("token"))) return std::nullopt;
  return Access{.server = {.scheme = "https", .host = host, .port = *port},
                .authority = {.path = file("ca.crt")},
                .token = {.path = file("token")},
                .default_namespace = std::string(trim(read_file(file("namespace"), 4096).value_or("default")))};
}

Result<std::optional<Access>> find(const AccessFlags& flags, bool with_home) {
  std::optional<Access> access;
  if (const auto paths = kubeconfig_paths(flags, with_home); !paths.empty()) {
    auto read = read_kubeconfigs(paths, flags.context);
    if (!read) return read;
    access = std::move(*read);
  }
  if (!access && flags.context) return failure("--context needs a kubeconfig, and none was found");
  if (!access) access = in_cluster_access();
  if (!access && flags.kubeconfig) return failure(*flags.kubeconfig + " names no cluster");
  if (access && !access->proxy) {
    auto proxy = proxy_from_environment(access->server);
    if (!proxy) return std::unexpected(proxy.error());
    access->proxy = std::move(*proxy);
  }
  return access;
}

}  // namespace

Result<Access> find_access(const AccessFlags& flags) {
  auto access = find(flags, true);
  if (!access) return std::unexpected(access.error());
  if (auto& found = *access) return std::move(*found);
  return failure("no cluster is configured: give --kubeconfig, set $KUBECONFIG, or write ~/.kube/config");
}

Result<std::optional<Access>> find_optional_access(const AccessFlags& flags) { return find(flags, false); }

}  // namespace nodesteward::kube
