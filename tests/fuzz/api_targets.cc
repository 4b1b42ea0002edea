#include <algorithm>

#include "api/k8s/claim_consumer.h"
#include "api/k8s/installation.h"
#include "api/k8s/resource_slice.h"
#include "api/k8s/selector_parser.h"
#include "api/nodesteward/alluxio_runtime.h"
#include "api/nodesteward/cache_worker_set.h"
#include "api/nodesteward/dra_names.h"
#include "base/text.h"
#include "cordon/env_policy.h"
#include "cordon/node_annotations.h"
#include "document/json_tree.h"
#include "kube/request.h"
#include "kubelet/resource_names.h"
#include "network/node/config.h"
#include "reclaim/policy/config.h"
#include "snapshot/snapshot.h"
#include "target.h"
#include "workerset/retire_request.h"

namespace nodesteward::fuzz {
namespace {

template <auto decode>
void decode_or_refuse(const Value& object) {
  try {
    decode(object);
  } catch (const DecodeError& refusal) {
    require(*refusal.what() != '\0');
  }
}

void decode_marks(const Value& object) {
  const auto node = api::Node::decode(object);
  cordon::read_marks(node);
  cordon::is_our_cordon(node);
}

// What a controller writes it must read back as equal, or it would write without end.
void decode_set_and_its_status(const Value& object) {
  const auto read_back = [](const api::WorkerSetStatus& status) {
    const auto tree = parse_served_json(R"({"status":)" + api::encode_status(status) + "}");
    return api::CacheWorkerSet::decode(Value(tree)).status;
  };
  const auto status = read_back(api::CacheWorkerSet::decode(object).status);
  require(read_back(status) == status);
}

void decode_profile_and_its_status(const Value& object) {
  const auto read_back = [](const api::ClaimProfile& profile) {
    const auto tree = parse_served_json(api::encode_profile_status(profile, profile.status));
    return api::ClaimProfile::decode(Value(tree));
  };
  const auto profile = read_back(api::ClaimProfile::decode(object));
  require(read_back(profile).status == profile.status);
}

struct Decoder {
  std::string_view kind;
  void (*decode)(const Value&);
};

template <class T>
constexpr Decoder decoder_of{T::kind.name, decode_or_refuse<T::decode>};

constexpr std::array protobuf_decoders{decoder_of<api::Pod>,
                                       Decoder{"Node", decode_or_refuse<decode_marks>},
                                       decoder_of<api::VolumeClaim>,
                                       decoder_of<api::Volume>,
                                       decoder_of<api::CsiNode>,
                                       decoder_of<api::Namespace>,
                                       Decoder{"Status", decode_or_refuse<kube::decode_status>}};

constexpr std::array json_decoders{Decoder{"Pod", decode_or_refuse<api::ClaimConsumer::decode>},
                                   Decoder{"Pod", decode_or_refuse<api::DaemonPod::decode>},
                                   Decoder{"CacheWorkerSet", decode_or_refuse<decode_set_and_its_status>},
                                   Decoder{"CacheWorkerSet", decode_or_refuse<workerset::SpecOwner::decode>},
                                   Decoder{"ClaimProfile", decode_or_refuse<decode_profile_and_its_status>},
                                   decoder_of<api::AlluxioRuntime>,
                                   decoder_of<api::ClaimTemplate>,
                                   decoder_of<api::ConfigMap>,
                                   decoder_of<api::ControllerLease>,
                                   decoder_of<api::CordonPolicy>,
                                   decoder_of<api::DaemonSet>,
                                   decoder_of<api::Dataset>,
                                   decoder_of<api::DeviceClass>,
                                   decoder_of<api::IpPool>,
                                   decoder_of<api::Job>,
                                   decoder_of<api::NetworkAttachment>,
                                   decoder_of<api::PowerPolicy>,
                                   decoder_of<api::NodeHeartbeat>,
                                   decoder_of<api::NodeMetrics>,
                                   decoder_of<api::NodeReport>,
                                   decoder_of<api::ResourceClaim>,
                                   decoder_of<api::ResourceSlice>,
                                   decoder_of<api::Service>,
                                   decoder_of<api::SpiderClaimParameter>,
                                   decoder_of<api::SpiderMultusConfig>,
                                   decoder_of<api::StatefulSet>,
                                   decoder_of<api::WebhookConfig>};

void fuzz_protobuf(std::string_view input) {
  const auto& decoder = protobuf_decoders.at(take_byte(input) % protobuf_decoders.size());
  decoder.decode(Value(input));
}

void fuzz_objects(std::string_view input) {
  for (const auto& object : objects_in(input)) {
    const auto kind = std::ranges::find(object->entries, "kind", &YamlEntry::key);
    if (kind == object->entries.end()) continue;
    for (const auto decoders : {std::span<const Decoder>(protobuf_decoders), std::span<const Decoder>(json_decoders)}) {
      for (const auto& decoder : decoders) {
        if (decoder.kind == kind->value->text) decoder.decode(Value(object));
      }
    }
  }
}

void fuzz_cni_config(std::string_view input) { api::read_cni_config("shop/storage", input, ""); }

// What flags, variables and annotations hold.
void fuzz_settings(std::string_view input) {
  if (const auto selector = api::parse_selector(input)) selector->matches({{"a", "1"}, {"pool", "gpu"}});
  std::ignore = network::parse_link_subnets(input);
  auto canonical = reclaim::canonical_defaults;
  std::ignore = reclaim::parse_pair(input, &reclaim::CanonicalSettings::reserve, canonical);
  std::ignore = cordon::environment_policy(std::string(input).c_str(), nullptr);
  const auto names = api::split_names(input);
  require(api::split_names(api::join_names(names)) == names);
}

// Whatever a device or a resource is called, the names that we make of it are valid.
void fuzz_names(std::string_view input) {
  const auto is_label = [](const std::string& name) {
    return name.size() <= 63 && is_word(name, "-") && to_lower(name) == name;
  };
  const auto domain = take_line(input);
  require(is_label(api::dra_device_name(domain, input)));
  require(api::attribute_text(input).size() <= api::max_attribute_bytes);
  require(input.empty() || kubelet::is_cdi_device_name(kubelet::cdi_device_name(input)));
  kubelet::variable_problem(input);
  if (kubelet::domain_problem(domain) || kubelet::name_problem(input)) return;

  const auto resource = std::string(domain).append("/").append(input);
  require(kubelet::is_cdi_kind(kubelet::cdi_kind(resource)));
  require(!kubelet::file_stem(resource).contains('/'));
  require(is_label(api::request_name(resource)));
  for (const auto& name : {api::device_class_of(resource), api::slice_name(api::resource_pool(domain, resource), 0)}) {
    require(name.size() <= 253 && to_lower(name) == name);
    require(std::ranges::all_of(split(name, '.'), [](auto part) { return is_word(part, "-"); }));
  }
}

}  // namespace

Targets api_targets() {
  using enum Target::Input;
  return {{"protobuf", bytes, fuzz_protobuf},
          {"objects", tree, fuzz_objects},
          {"cni_config", tree, fuzz_cni_config},
          {"settings", bytes, fuzz_settings},
          {"names", bytes, fuzz_names}};
}

}  // namespace nodesteward::fuzz
