// Observe: this node's links and libraries.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/node_facts.h"
#include "host/host_view.h"
#include "network/config.h"

namespace nodesteward::network {

struct SurveyedLink {
  api::Interface link{};
  // It comes and goes with pods, as their veths and virtual functions do. Reporting it would cost a write each time.
  bool follows_pods = false;
};

// Adds what sysfs knows.
std::vector<SurveyedLink> survey_links(host::HostView& host, std::vector<api::Interface> links);

// Those that are reported: all that stay, and of the others those that a profile or the admin names.
std::vector<api::Interface> links_to_report(std::span<const SurveyedLink> links, const std::set<std::string>& named);

// Why each library that cannot be given cannot.
std::map<std::string, std::string> find_missing_libraries(host::HostView& host, std::span<const Library> libraries);

}  // namespace nodesteward::network
