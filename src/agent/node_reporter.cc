#include "agent/node_reporter.h"

#include <tuple>
#include <utility>

#include "api/k8s/node.h"
#include "api/nodesteward/node_report.h"
#include "base/random.h"
#include "base/version.h"
#include "host/node_config_probe.h"

namespace nodesteward::agent {
namespace {

using namespace std::chrono_literals;

// Long enough for a first sample, and for the devices to be found.
constexpr Duration first_report_after = 2s;
// A device that flaps must not flood the API server.
constexpr Duration shortest_gap = 5s;

}  // namespace

NodeReporter::NodeReporter(kube::Client& client, const kube::NodeWatch& own_node, Options options, Source source)
    : own_node_(own_node),
      options_(std::move(options)),
      source_(std::move(source)),
      client_(client),
      heartbeat_writer_(client, options_.node_name, options_.report_interval),
      sampler_(options_.host_root),
      host_reader_(client.loop()),
      heartbeat_(client.loop(), [this] { report(); }),
      changes_(client.loop(), [this] { report_if_changed(); }),
      backoff_(std::min<Duration>(2s, options_.heartbeat_interval), options_.heartbeat_interval),
      last_report_(Clock::now()) {
  // This starts the first window. A failure shows again at the first report.
  std::ignore = sampler_.sample(Clock::now());
  read_host_info();
  heartbeat_.start(jittered(std::min(first_report_after, options_.heartbeat_interval)));
}

api::NodeStatusReport NodeReporter::collect() const {
  api::NodeStatusReport report{.observed_at = wall_now(), .agent_version = std::string(version())};
  if (options_.heartbeat_interval < options_.report_interval && !heartbeat_writer_.is_refused())
    report.report_interval = options_.report_interval;
  source_(report);
  report.host = host_info_;
  return report;
}

// This walks /proc, which is slow on a full node and can block. No report waits for it, and a change triggers the next
// report.
void NodeReporter::read_host_info() {
  if (host_reader_.busy()) return;
  host_reader_.run([this, root = options_.host_root]() -> Callback {
    return [this, setup = host::read_setup(root)] {
      if (std::exchange(host_info_, setup) == setup) return;
      if (options_.on_host_info) options_.on_host_info(setup);
      if (has_reported_) check_for_changes();
    };
  });
}

void NodeReporter::check_for_changes() {
  if (!changes_.running())
    changes_.start(
        std::chrono::ceil<Duration>(std::max<Clock::duration>(last_report_ + shortest_gap - Clock::now(), 100ms)));
}

void NodeReporter::report_soon() { changes_.start(100ms); }

void NodeReporter::report_if_changed() {
  if (!is_writing() && last_error_.empty() && has_changed(latest_, collect())) report();
}

void NodeReporter::report() {
  // schedule_next() sets the real time. This one applies if an exception keeps it from being called.
  heartbeat_.start(options_.heartbeat_interval);
  if (is_writing()) return;
  auto current = collect();
  const auto sample = sampler_.sample(Clock::now());
  const auto usage_error = sample ? "" : sample.error().message;
  if (last_usage_error_.has_changed(usage_error)) log::warn("cannot {}; usage is left out of the report", usage_error);
  if (const auto usage = sample.value_or(std::nullopt))
    current.usage = {usage->millicores, usage->memory_bytes, usage->window};
  read_host_info();
  if (!is_heartbeat_enough(current)) return write_report(std::move(current));
  heartbeat_writer_.renew(latest_.observed_at, current, [this, current] {
    heartbeat_writer_.is_established() ? schedule_next() : write_report(current);
  });
}

bool NodeReporter::is_heartbeat_enough(const api::NodeStatusReport& current) const {
  const auto node = own_node_.node();
  const bool is_report_due =
      Clock::now() + (options_.heartbeat_interval / 2) >= last_report_ + options_.report_interval;
  return heartbeat_writer_.is_established() && last_error_.empty() && node && !is_report_due &&
         !has_changed(latest_, current) &&
         !has_usage_moved(latest_, current, {node->allocatable.cpu, node->allocatable.memory});
}

void NodeReporter::write_report(api::NodeStatusReport report) {
  last_report_ = Clock::now();
  const bool is_same = latest_.observed_at != WallTime() && latest_.not_ready.empty() == report.not_ready.empty();
  report.ready_since = is_same ? latest_.ready_since : report.observed_at;
  latest_ = std::move(report);
  write_status(true);
}

void NodeReporter::write_status(bool may_create) {
  const auto path = api::NodeReport::kind.path(options_.node_name) + "/status";
  client_.send(kube::merge_patch(path, api::encode_report_patch(latest_)),
               [this, may_create](const kube::Reply& reply) {
                 if (!reply && reply.error().status == 404 && may_create) return create();
                 const auto written = kube::decode_reply<api::AnyObject>(reply);
                 finish(written ? "" : written.error().message);
                 if (written && options_.heartbeat_interval < options_.report_interval)
                   heartbeat_writer_.establish(written->meta, latest_, [this] { check_for_changes(); });
               });
}

// The Node owns the report, so the report is deleted with the Node, and a recreated Node gets a new one.
void NodeReporter::create() {
  client_.send(
      {.path = api::Node::kind.path(options_.node_name), .accepts_protobuf = true}, [this](const kube::Reply& reply) {
        const auto node = kube::decode_reply<api::AnyObject>(reply);
        if (!node) {
          finish(node.error().message + (node.error().status == 404 ? " (see --node-name)" : ""));
          return;
        }
        client_.send(
            kube::create(api::NodeReport::kind.path(), api::encode_new_report(node->meta)),
            [this](const kube::Reply& created) {
              if (created || created.error().status == 409) {
                write_status(false);
              } else {
                finish(created.error().status == 404 ? "the NodeReport CRD is not installed" : created.error().message);
              }
            });
      });
}

void NodeReporter::finish(const std::string& error) {
  const bool had_failed = !last_error_.empty();
  if (last_error_.has_changed(error)) log::warn("cannot write the NodeReport, will keep trying: {}", error);
  if (error.empty() && (!std::exchange(has_reported_, true) || had_failed))
    log::info("wrote the NodeReport {}", options_.node_name);
  if (!error.empty()) return heartbeat_.start(jittered(backoff_.next()));
  backoff_.reset();
  schedule_next();
}

void NodeReporter::schedule_next() {
  const auto until_report = std::chrono::ceil<Duration>(last_report_ + options_.report_interval - Clock::now());
  heartbeat_.start(std::clamp(until_report, options_.heartbeat_interval / 2, options_.heartbeat_interval));
  // Something may have changed while the write was on its way.
  check_for_changes();
}

void NodeReporter::write_metrics(Metrics& metrics) const {
  metrics.gauge("nodesteward_node_report_written", "1 if the last NodeReport was written.", {},
                has_reported_ && last_error_.empty() ? 1 : 0);
}

}  // namespace nodesteward::agent
