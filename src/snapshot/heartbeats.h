// Adds each NodeHeartbeat to its NodeReport, so that everything else needs to read only the report.
#pragma once

#include "api/nodesteward/node_report.h"
#include "kube/informer_factory.h"

namespace nodesteward::snapshot {

// Starts both informers. From then on, the observers of the reports are also told of each heartbeat.
void follow_heartbeats(kube::InformerFactory& informers);

// For objects from files. Both lists are sorted by name.
void add_heartbeats(api::Objects<api::NodeReport>& reports, const api::Objects<api::NodeHeartbeat>& heartbeats);

}  // namespace nodesteward::snapshot
