#include "server/jobs/overrides.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "base/text.h"
#include "server/config/pool_settings.h"

namespace poold {
namespace {

using google::protobuf::util::MessageDifferencer;

// Core and max count as one key, so that the file and an admin never make a bad pair together.
v1::PoolSettings unless_edited(const PoolOverride& change, const v1::PoolSettings& file_settings) {
  v1::PoolSettings kept = change.settings;
  for (const auto* const field : fields_set_in(kept)) {
    if (!MessageDifferencer().CompareWithFields(change.file_settings, file_settings, {field},
                                                {field})) {
      v1::PoolSettings::GetReflection()->ClearField(&kept, field);
    }
  }
  if (kept.has_core_size() != kept.has_max_size()) {
    kept.clear_core_size();
    kept.clear_max_size();
  }
  return kept;
}

PoolOverride updated(PoolOverride change, const shared::Offer& offer,
                     const v1::UpdatePoolRequest& request) {
  v1::PoolSettings& settings = change.settings;
  settings = overlay(request.reset() ? v1::PoolSettings() : settings, request.settings());
  settings.DiscardUnknownFields();
  if (settings.has_core_size() || settings.has_max_size()) {
    const v1::PoolSettings whole = overlay(offer.unchanged_settings(), settings);
    settings.set_core_size(whole.core_size());
    settings.set_max_size(whole.max_size());
  }
  return change;
}

void require_shareable(const v1::UpdatePoolRequest& request) {
  const v1::PoolSettings& settings = request.settings();
  if (settings.growth() == v1::GROWTH_QUEUE_FIRST)
    throw Failure(invalid_argument("with a shared queue, growth is always eager"));
  if (!request.node().empty() &&
      (settings.has_queue_capacity() || settings.has_queue_bytes() || settings.has_rejection())) {
    throw Failure(invalid_argument(
        "the queue is shared, so its bounds and its policy can be changed only for all nodes"));
  }
}

}  // namespace

std::vector<const google::protobuf::FieldDescriptor*> fields_set_in(
    const v1::PoolSettings& settings) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::PoolSettings::GetReflection()->ListFields(settings, &fields);
  return fields;
}

PoolOverride override_of(const Overrides& all, const std::string& node, const std::string& pool,
                         const v1::PoolSettings& file_settings) {
  PoolOverride change;
  if (const auto own = all.find({node, pool}); own != all.end()) {
    change = own->second;
    change.settings = unless_edited(change, file_settings);
  } else if (const auto usual = all.find({"", pool}); usual != all.end()) {
    change = usual->second;
  }
  change.file_settings = file_settings;
  return change;
}

const shared::Offer* offer_of(const Node& node, const std::string& pool) {
  const auto& offers = node.report.pools();
  const auto found =
      std::ranges::find(offers, pool, [](const auto& each) { return each.stats().name(); });
  return found == offers.end() ? nullptr : &*found;
}

Error not_on_those_nodes(const std::string& pool) {
  return make_error(v1::ERROR_REASON_UNKNOWN_POOL,
                    fmt::format("no node that was named runs the pool {}", in_quotes(pool)));
}

v1::UpdatePoolResponse plan_update(const v1::UpdatePoolRequest& request,
                                   std::span<const Node> nodes, const Overrides& all,
                                   Overrides& changes) {
  const std::string& pool = request.pool();
  std::optional<v1::UpdatePoolResponse> first;
  for (const Node& node : nodes) {
    const shared::Offer* const offer = offer_of(node, pool);
    if (offer == nullptr) continue;
    if (!node.name.empty()) require_shareable(request);
    const PoolOverride former = override_of(all, node.name, pool, offer->file_settings());
    const PoolOverride change = updated(former, *offer, request);
    const v1::PoolSettings after = overlay(offer->unchanged_settings(), change.settings);
    if (const Result<Settings> possible = executor_settings(after, offer->allow_core_timeout());
        !possible) {
      if (!node.is_up) continue;
      Error error = possible.error();
      if (nodes.size() > 1)
        error.mutable_message()->append(", on the node " + in_quotes(node.name));
      throw Failure(error);
    }
    changes[{node.name, pool}] = change;
    if (first && !MessageDifferencer::Equals(first->before(), first->after())) continue;
    *first.emplace().mutable_before() = overlay(offer->unchanged_settings(), former.settings);
    *first->mutable_after() = after;
    if (request.node().empty())
      changes.try_emplace(
          {"", pool}, updated(override_of(all, "", pool, offer->file_settings()), *offer, request));
  }
  if (first) return *first;
  throw Failure(not_on_those_nodes(pool));
}

void plan_pause(const std::string& pool, bool paused, bool for_newcomers_too,
                std::span<const Node> nodes, const Overrides& all, Overrides& changes) {
  const auto plan = [&](const std::string& node, const std::string& name,
                        const v1::PoolSettings& file_settings) {
    PoolOverride change = override_of(all, node, name, file_settings);
    if ((pool.empty() || pool == name) && std::exchange(change.paused, paused) != paused)
      changes.try_emplace({node, name}, std::move(change));
  };
  for (const Node& node : nodes) {
    for (const shared::Offer& offer : node.report.pools()) {
      plan(node.name, offer.stats().name(), offer.file_settings());
      if (for_newcomers_too) plan("", offer.stats().name(), offer.file_settings());
    }
  }
  // For pools and nodes that have gone, and may return.
  for (const auto& [place, change] : all) {
    if (for_newcomers_too) plan(place.first, place.second, change.file_settings);
  }
}

}  // namespace poold
