// An informer caches all objects of one kind as slim structs, and tells its observers of each change.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "api/k8s/meta.h"
#include "base/component.h"
#include "kube/reflector.h"

namespace nodesteward::kube {

// For an observer: the object, whether it was added, updated or deleted.
template <class T>
const T& either(const T* before, const T* after) {
  return after != nullptr ? *after : *before;
}

// T has `kind`, `decode` and `meta`.
template <class T>
class Informer final : public Reflector {
 public:
  using Pointer = std::shared_ptr<const T>;
  // `before` is null for a new object, and `after` for a deleted one. A delete that happened while no watch was open
  // is reported too. An object recreated under the same name is reported as a delete and an add.
  using Observer = std::function<void(const T* before, const T* after)>;
  using SharedObserver = std::function<void(const Pointer& before, const Pointer& after)>;

  Informer(Client& client, WatchMode mode, Callback on_state,
           std::string field_selector = std::string(T::kind.field_selector), std::string only_namespace = "")
      : Reflector(client, T::kind, mode, std::move(on_state), std::move(field_selector), std::move(only_namespace)) {}

  void observe(Observer observer) {
    observe_shared([observer = std::move(observer)](const Pointer& before, const Pointer& after) {
      observer(before.get(), after.get());
    });
  }
  // For an observer that keeps the objects.
  void observe_shared(SharedObserver observer) { observers_.emplace_back(&Component::current(), std::move(observer)); }

  // Changes each object before it is stored. REQUIRES: nothing has been listed yet.
  void set_transform(std::function<void(T&)> transform) { transform_ = std::move(transform); }
  bool has_transform() const { return transform_ != nullptr; }
  // For when the transform would now change that object further. The observers see an update.
  void transform_again(const std::string& key) {
    if (const auto listed = listed_.find(key); listed != listed_.end()) put(listed_, transformed(T(**listed)));
    if (const auto before = find(key)) {
      const auto after = transformed(T(*before));
      announce(put(objects_, after), after);
    }
  }

  Pointer find(const std::string& key) const {
    const auto found = objects_.find(key);
    return found == objects_.end() ? nullptr : *found;
  }

  // Sorted by key.
  api::Objects<T> all() const {
    api::Objects<T> objects;
    objects.reserve(objects_.size());
    for (const auto& object : objects_) objects.push_back(object);
    return objects;
  }

  api::Objects<T> in_namespace(const std::string& name) const {
    api::Objects<T> objects;
    const auto prefix = name + "/";
    for (auto entry = objects_.lower_bound(prefix); entry != objects_.end() && (*entry)->meta.in_namespace == name;
         ++entry)
      objects.push_back(*entry);
    return objects;
  }

  std::size_t size() const override { return objects_.size(); }
  std::size_t listed_so_far() const override { return listed_.size(); }

 private:
  // Compares by "namespace/name" without storing that key a second time.
  struct ByKey {
    using is_transparent = void;
    bool operator()(const Pointer& a, const std::string& b) const { return a->meta.compare_key(b) < 0; }
    bool operator()(const std::string& a, const Pointer& b) const { return b->meta.compare_key(a) > 0; }
    bool operator()(const Pointer& a, const Pointer& b) const {
      const auto& [one, other] = std::tie(a->meta, b->meta);
      return one.in_namespace == other.in_namespace ? one.name < other.name
                                                    : one.compare_key(other.in_namespace + "/") < 0;
    }
  };
  using Store = std::set<Pointer, ByKey>;

  // Returns the one that it replaces, if any.
  static Pointer put(Store& store, const Pointer& object) {
    // Lists come in order.
    const auto place = store.insert(store.end(), object);
    if (*place == object) return nullptr;
    auto node = store.extract(place);
    auto before = std::exchange(node.value(), object);
    store.insert(std::move(node));
    return before;
  }

  Pointer transformed(T&& object) const {
    if (transform_) transform_(object);
    return std::make_shared<const T>(std::move(object));
  }

  void discard_list() override { listed_.clear(); }

  void add_to_list(const Value& object) override {
    const auto decoded = transformed(T::decode(object));
    // Sharing what has not changed keeps a relist from doubling the memory.
    const auto known = objects_.find(decoded);
    const bool is_same = known != objects_.end() && (*known)->meta.version == decoded->meta.version &&
                         (*known)->meta.uid == decoded->meta.uid;
    put(listed_, is_same ? *known : decoded);
  }

  void commit_list() override {
    auto former = std::exchange(objects_, std::exchange(listed_, {}));
    for (const auto& object : objects_) {
      const auto before = former.extract(object);
      if (!before || before.value() != object) announce(before ? before.value() : nullptr, object);
    }
    for (const auto& object : former) announce(object, nullptr);
  }

  void store(const Value& object) override {
    const auto after = transformed(T::decode(object));
    announce(put(objects_, after), after);
  }

  void erase(const Value& object) override {
    const auto found = objects_.find(api::decode_meta(object.at(1, "metadata")).key());
    if (found != objects_.end()) announce(objects_.extract(found).value(), nullptr);
  }

  void announce(Pointer before, const Pointer& after) const {
    if (before != nullptr && after != nullptr && before->meta.uid != after->meta.uid) {
      announce(before, nullptr);
      before = nullptr;
    }
    for (const auto& observer : observers_) observer.first->run([&] { observer.second(before, after); });
  }

  std::function<void(T&)> transform_;
  Store objects_;
  Store listed_;
  std::vector<std::pair<Component*, SharedObserver>> observers_;
};

}  // namespace nodesteward::kube
