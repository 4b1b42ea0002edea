#include "kube/kubeconfig.h"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "document/field_reader.h"
#include "document/tree_to_json.h"
#include "http/escaping.h"

namespace nodesteward::kube {
namespace {

using Entries = std::map<std::string, Field>;

std::string text_of(const Field& field) { return field.text().value_or(""); }

// A relative path is relative to the kubeconfig's directory.
std::string path_of(const Field& field) {
  auto path = text_of(field);
  if (path.empty() || path.starts_with('/')) return path;
  return join_path(parent_path(absolute_path(field.place().source)), path);
}

InlineOrFile read_pem(const Field& entry, const std::string& key) {
  const Field data = entry[key + "-data"];
  const auto decoded = base64_decode(text_of(data));
  if (!decoded) data.error("is not base64");
  InlineOrFile secret{decoded.value_or(""), path_of(entry[key])};
  if (!secret.text.empty() && !secret.path.empty()) data.error(fmt::format("cannot be given together with {}", key));
  if (!secret.path.empty() && ::access(secret.path.c_str(), R_OK) != 0)
    entry[key].error("cannot " + system_failure("read", secret.path).error().message);
  return secret;
}

void read_cluster(const Field& cluster, RestConfig& config) {
  config.authority = read_pem(cluster, "certificate-authority");
  config.insecure = cluster["insecure-skip-tls-verify"].boolean().value_or(false);
  config.server_name = text_of(cluster["tls-server-name"]);
  if (config.insecure && config.authority)
    cluster["insecure-skip-tls-verify"].error("cannot be given together with a certificate authority");

  const bool uses_tls = config.authority || config.insecure || config.certificate;
  const auto server = parse_url(text_of(cluster.require("server")), uses_tls ? "https" : "http");
  if (!server || server->scheme == "socks5")
    cluster["server"].error(server ? "must be https or http" : server.error().message);
  config.server = server.value_or(Url());
  if (const auto text = text_of(cluster["proxy-url"]); !text.empty()) {
    const auto proxy = parse_url(text, "http");
    if (!proxy) cluster["proxy-url"].error(proxy.error().message);
    config.proxy = proxy.value_or(Url());
  }
}

ExecPlugin read_exec(const Field& exec, const Field& cluster) {
  ExecPlugin plugin{.api_version = text_of(exec.require("apiVersion")), .install_hint = text_of(exec["installHint"])};
  const bool is_v1 = plugin.api_version == "client.authentication.k8s.io/v1";
  if (!is_v1 && plugin.api_version != "client.authentication.k8s.io/v1beta1")
    exec["apiVersion"].error(
        "must be client.authentication.k8s.io/v1 or v1beta1; regenerate the kubeconfig with your provider's tool");
  const Field mode = is_v1 ? exec.require("interactiveMode") : exec["interactiveMode"];
  plugin.interaction =
      static_cast<ExecPlugin::Interaction>(mode.choice({"Never", "IfAvailable", "Always"}).value_or(1));

  const Field command = exec.require("command");
  plugin.command.push_back(text_of(command).contains('/') ? path_of(command) : text_of(command));
  for (const auto& argument : exec["args"].items()) plugin.command.push_back(text_of(argument));
  for (const auto& variable : exec["env"].items())
    plugin.variables.push_back(text_of(variable.require("name")) + "=" + text_of(variable["value"]));
  plugin.wants_cluster = exec["provideClusterInfo"].boolean().value_or(false);
  for (const auto& extension : cluster["extensions"].items()) {
    const Field content = extension["extension"];
    if (text_of(extension["name"]) == "client.authentication.k8s.io/exec" && content)
      plugin.cluster_config = to_json(*content.node());
  }
  return plugin;
}

void read_impersonation(const Field& user, Headers& headers) {
  const auto add = [&](std::string name, const Field& field) {
    auto value = text_of(field);
    if (printable(value) != value) field.error("cannot contain control characters");
    if (!value.empty()) headers.emplace_back(std::move(name), std::move(value));
  };
  add("Impersonate-User", user["as"]);
  add("Impersonate-Uid", user["as-uid"]);
  for (const auto& group : user["as-groups"].items()) add("Impersonate-Group", group);
  for (const auto& [key, values] : user["as-user-extra"].entries()) {
    for (const auto& value : values.items()) add("Impersonate-Extra-" + percent_encode(key), value);
  }
  if (headers.empty() || !text_of(user["as"]).empty()) return;
  for (const char* key : {"as-uid", "as-groups", "as-user-extra"}) {
    if (user[key]) user[key].error("needs a user name in `as`");
  }
}

void read_user(const Field& user, const Field& cluster, RestConfig& config) {
  // Ignoring these would act as someone else.
  if (user["auth-provider"]) user["auth-provider"].error("is not supported; use an exec plugin, such as kubelogin");
  if (!text_of(user["username"]).empty()) user["username"].error("is not supported; use a token or a certificate");
  config.token = {text_of(user["token"]), path_of(user["tokenFile"])};
  config.certificate = read_pem(user, "client-certificate");
  config.key = read_pem(user, "client-key");
  if (config.certificate && !config.key)
    user[config.certificate.path.empty() ? "client-certificate-data" : "client-certificate"].error(
        "needs client-key or client-key-data");
  if (user["exec"] && !config.token && !config.certificate) config.exec = read_exec(user["exec"], cluster);
  read_impersonation(user, config.impersonation);
}

class MergedKubeconfig {
 public:
  explicit MergedKubeconfig(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  void add(const Field& file) {
    for (auto [entries, kind] : {std::pair(&clusters_, "cluster"), {&users_, "user"}, {&contexts_, "context"}}) {
      for (const auto& item : file[std::string(kind) + "s"].items())
        entries->emplace(text_of(item["name"]), item[kind]);
    }
    // This reports a file that is no mapping.
    file.entries();
    if (!current_ && !text_of(file["current-context"]).empty()) current_ = file["current-context"];
  }

  std::optional<RestConfig> select(const std::optional<std::string>& wanted, const std::string& first_path) {
    if (clusters_.empty() && contexts_.empty()) return std::nullopt;
    const Field flag(nullptr, {wanted ? "--context" : first_path, 0, ""}, diagnostics_);
    if (!wanted && !current_) {
      flag.error("has no current-context; give --context");
      return std::nullopt;
    }
    const Field named_by = wanted ? flag : current_.value_or(flag);
    const Field context = find(contexts_, "context", wanted.value_or(text_of(named_by)), named_by);
    const Field cluster = find(clusters_, "cluster", text_of(context["cluster"]), context["cluster"]);
    RestConfig config;
    if (const auto user = text_of(context["user"]); !user.empty())
      read_user(find(users_, "user", user, context["user"]), cluster, config);
    read_cluster(cluster, config);
    if (auto name = text_of(context["namespace"]); !name.empty()) config.default_namespace = std::move(name);
    return config;
  }

 private:
  static Field find(const Entries& entries, std::string_view kind, const std::string& name, const Field& named_by) {
    if (const auto found = entries.find(name); found != entries.end()) return found->second;
    std::vector<std::string> names;
    for (const auto& [known, entry] : entries) names.push_back(known);
    named_by.error(fmt::format("there is no {} {}; the kubeconfig has: {}", kind, quote(name),
                               names.empty() ? "none" : join(names, ", ")));
    return named_by[""];
  }

  Diagnostics& diagnostics_;
  Entries clusters_;
  Entries users_;
  Entries contexts_;
  std::optional<Field> current_;
};

}  // namespace

Result<std::optional<RestConfig>> read_kubeconfigs(const std::vector<std::string>& paths,
                                                   const std::optional<std::string>& context) {
  Diagnostics diagnostics;
  MergedKubeconfig merged(diagnostics);
  for (const auto& path : paths) {
    const auto text = read_file(path, max_yaml_bytes);
    if (!text) return failure("cannot " + text.error().message);
    if (const auto documents = parse_yaml(*text, path, diagnostics); !documents.empty())
      merged.add(Field::document(documents.front(), path, diagnostics));
  }
  auto config = merged.select(context, paths.front());
  // Later errors mostly follow from the first.
  if (diagnostics.has(Severity::error)) return failure(diagnostics.entries().front().text());
  return config;
}

}  // namespace nodesteward::kube
