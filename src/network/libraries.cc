#include "network/libraries.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace nodesteward::network {
namespace {

using Container = api::ClaimUsers::Container;

void append_path(std::string& list, const std::string& path) {
  if (std::ranges::count(split(list, ':'), path) == 0) list += (list.empty() ? "" : ":") + path;
}

}  // namespace

Result<kubelet::ContainerEdits> give_libraries(std::span<const std::string> names, std::span<const Library> listed,
                                               const api::NodeFacts& facts) {
  kubelet::ContainerEdits edits;
  std::set<std::string_view> seen;
  for (const auto& name : names) {
    if (!seen.insert(name).second) continue;
    const auto library = std::ranges::find(listed, name, &Library::name);
    if (library == listed.end())
      return failure(fmt::format("library {} is not in the agent's config, so it is refused", quote(name)));
    if (std::ranges::count(facts.libraries, name) == 0) {
      const auto missing = facts.missing_libraries.find(name);
      return failure(fmt::format("library {} cannot be given: {}", name,
                                 missing != facts.missing_libraries.end() ? missing->second : "it is not checked yet"));
    }
    const auto twin = std::ranges::find(edits.mounts, library->container_path, &kubelet::Mount::container_path);
    if (twin == edits.mounts.end()) {
      edits.mounts.push_back({library->host_path, library->container_path, true});
    } else if (twin->host_path != library->host_path) {
      return failure(fmt::format("library {} and another would both be at {}", name, library->container_path));
    }
    if (library->preload) append_path(edits.env[preload_variable], library->container_path);
    for (const auto& [variable, value] : library->env) {
      if (variable == "LD_LIBRARY_PATH") append_path(edits.env[variable], value);
      // The first library wins, as it does a symbol.
      edits.env.emplace(variable, value);
    }
  }
  return edits;
}

OwnPreload keep_own_preload(std::span<const Container* const> users, bool claim_is_shared) {
  OwnPreload result;
  const auto own = [](const Container* user) { return user->preload.value_or(""); };
  const auto hidden =
      std::ranges::find_if(users, [](const Container* user) { return user->has_env_from && !user->preload; });
  if (hidden != users.end()) {
    result.notice = fmt::format(
        "If envFrom sets LD_PRELOAD in container {}, the claim's libraries replace it. Set it in env to keep it",
        (*hidden)->name);
  }
  const auto first = std::ranges::find_if(
      users, [&](const Container* user) { return user->preload_is_computed || !own(user).empty(); });
  if (first == users.end()) return result;
  std::string_view cause;
  if (claim_is_shared) {
    cause = "other pods may share the claim; use a template";
  } else if (std::ranges::any_of(users, &Container::preload_is_computed)) {
    cause = "only a plain value can be kept";
  } else if (std::ranges::any_of(users, [&](const Container* user) { return own(user) != own(*first); })) {
    cause = "the claim's containers differ in it; give each a claim of its own";
  }
  if (cause.empty()) {
    result.value = own(*first);
  } else {
    result.warning = fmt::format("The claim's libraries replace LD_PRELOAD of container {}: {}", (*first)->name, cause);
  }
  return result;
}

}  // namespace nodesteward::network
