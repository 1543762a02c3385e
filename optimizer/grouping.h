#pragma once

#include <span>
#include <string_view>

#include "core/function_ref.h"
#include "graph/work.h"

// For providers that compile whole subgraphs. A group is an eager node whose `body` holds its members and
// their constants. The body's inputs and outputs are the node's, in order.

namespace sardonyx {

inline constexpr std::string_view kGroupOperator = "Group";

struct GroupParameters {
    std::shared_ptr<Graph> body;
};

inline auto fields_of(const GroupParameters& group) {
    return fields({{"body", group.body}});
}

inline Graph& body_of(const Node& group) {
    return *group.parameters.as<GroupParameters>().body;
}

/// Merges the nodes for which `is_member` holds into connected groups, each of one provider. No path leaves a group and
/// comes back to it. Members that would form a group with nothing to compute, such as a lone Reshape, lose their
/// provider instead. Every node and computed edge of a graph that gains a group is replaced.
void form_groups(Graph& graph, FunctionRef<bool(const Node&)> is_member);

/// Drops the weights of a group that has been compiled. The short constants that shapes follow from stay.
void release_group_weights(const Node& group);

/// The work of all members, for a run on these inputs. Members whose shapes depend on data are left out. It throws if
/// the shapes do not fit a member.
Work estimate_group_work(const Node& group, std::span<const Value> inputs);

}  // namespace sardonyx
