#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "graph/builder.h"

namespace sardonyx {

/// An empty graph and the means to fill it.
class GraphFixture : public testing::Test {
public:
    GraphFixture() = default;

    // The builder refers to the graph, so neither may move.
    GraphFixture(const GraphFixture&) = delete;
    GraphFixture& operator=(const GraphFixture&) = delete;

    Edge* input(const std::string& name, const Dims& shape = {2, 3}) {
        return graph.add_input(name, {.type = ElementType::kFloat32, .shape = shape});
    }

    /// The operator of each node, in running order.
    [[nodiscard]] std::vector<std::string_view> operators() const {
        std::vector<std::string_view> names;
        for (const Node& node : graph.nodes()) {
            names.push_back(node.op().name);
        }
        return names;
    }

    Graph graph;
    Builder builder{graph, "the test's node"};
};

}  // namespace sardonyx
