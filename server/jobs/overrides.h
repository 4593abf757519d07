#pragma once

#include <span>

#include "poold/v1/admin_service.pb.h"
#include "server/store/shared_store.h"

// What admins have changed in pools, on this node or on others.
namespace poold {

/// The node's own, or else the one for newcomers, without the keys that have been edited in its
/// config file since.
[[nodiscard]] PoolOverride override_of(const Overrides& all, const std::string& node,
                                       const std::string& pool,
                                       const v1::PoolSettings& file_settings);

/// Null if the node does not run that pool.
[[nodiscard]] const shared::Offer* offer_of(const Node& node, const std::string& pool);
[[nodiscard]] Error not_on_those_nodes(const std::string& pool);

/// Adds to `changes` what the request does to each of the nodes that has the pool. Throws Failure
/// if there is none, or if one would get impossible settings.
v1::UpdatePoolResponse plan_update(const v1::UpdatePoolRequest& request,
                                   std::span<const Node> nodes, const Overrides& all,
                                   Overrides& changes);

/// Likewise for pausing or resuming one pool, or all if `pool` is empty.
void plan_pause(const std::string& pool, bool paused, bool for_newcomers_too,
                std::span<const Node> nodes, const Overrides& all, Overrides& changes);

[[nodiscard]] std::vector<const google::protobuf::FieldDescriptor*> fields_set_in(
    const v1::PoolSettings& settings);

}  // namespace poold
