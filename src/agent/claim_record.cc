#include "agent/claim_record.h"

#include <algorithm>
#include <utility>

#include "api/encoding.h"
#include "kubelet/cdi_file.h"
#include "placement/link_conflicts.h"

namespace nodesteward::agent {

namespace {

using api::Json;

constexpr int record_version = 1;

Json encode_network_in_use(const api::NetworkNeed& need) {
  return {{"plugin", need.plugin},
          {"link", api::NetworkNeed::link_names.at(std::to_underlying(need.link))},
          {"master", need.master},
          {"mode", need.mode},
          {"bondMembers", need.bond_members},
          {"vlan", need.vlan},
          {"makesLinks", need.makes_links},
          {"routed", need.routed},
          {"resource", need.resource}};
}

api::NetworkNeed decode_network_in_use(const Json& json) {
  using Link = api::NetworkNeed::Link;
  const auto& names = api::NetworkNeed::link_names;
  const auto* link = std::ranges::find(names, json.at("link").get_ref<const std::string&>());
  api::NetworkNeed need{.name = std::string(placement::network_in_use_name),
                        .link = link == names.end() ? Link::unknown : static_cast<Link>(link - names.begin())};
  json.at("plugin").get_to(need.plugin);
  json.at("master").get_to(need.master);
  json.at("mode").get_to(need.mode);
  json.at("bondMembers").get_to(need.bond_members);
  json.at("vlan").get_to(need.vlan);
  json.at("makesLinks").get_to(need.makes_links);
  json.at("routed").get_to(need.routed);
  json.at("resource").get_to(need.resource);
  return need;
}

}  // namespace

std::string encode_record(const PreparedClaim& claim) {
  Json grants = Json::array();
  for (const auto& grant : claim.grants) {
    grants.push_back({{"requests", grant.requests},
                      {"pool", grant.pool},
                      {"devices", grant.devices},
                      {"resource", grant.resource},
                      {"ids", grant.ids},
                      {"adminAccess", grant.is_for_admin},
                      {"libraries", grant.libraries},
                      {"ownPreload", grant.own_preload},
                      {"cdiDevices", grant.edits.cdi_devices},
                      {"cdi", Json::parse(kubelet::encode_cdi_spec(claim_cdi_kind, {{"edits", grant.edits}}))}});
    for (const auto& node : grant.unresolved_nodes)
      grants.back()["unresolvedNodes"].push_back(
          {{"hostPath", node.host_path}, {"path", node.container_path}, {"permissions", node.permissions}});
  }
  Json record{{"version", record_version}, {"namespace", claim.claim.in_namespace},   {"name", claim.claim.name},
              {"uid", claim.claim.uid},    {"joinsVariables", claim.joins_variables}, {"grants", std::move(grants)}};
  for (const auto& need : claim.networks) record["networks"].push_back(encode_network_in_use(need));
  return json_text(record) + "\n";
}

Result<PreparedClaim> decode_record(const std::string& text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("version") != record_version) return failure("a newer release wrote it");
    PreparedClaim claim{{json.at("namespace"), json.at("name"), json.at("uid")}, json.at("joinsVariables")};
    for (const auto& entry : json.at("grants")) {
      Grant grant{
          entry.at("requests"),    entry.at("pool"),      entry.at("devices"),
          entry.at("resource"),    entry.at("ids"),       kubelet::decode_cdi_spec(entry.at("cdi").dump())["edits"],
          entry.at("adminAccess"), entry.at("libraries"), entry.at("ownPreload")};
      entry.at("cdiDevices").get_to(grant.edits.cdi_devices);
      for (const auto& node : entry.value("unresolvedNodes", Json::array()))
        grant.unresolved_nodes.push_back({node.at("hostPath"), node.at("path"), node.at("permissions")});
      claim.grants.push_back(std::move(grant));
    }
    for (const auto& entry : json.value("networks", Json::array()))
      claim.networks.push_back(decode_network_in_use(entry));
    return claim;
  } catch (const Json::exception&) {
    return failure("it is damaged");
  }
}

}  // namespace nodesteward::agent
