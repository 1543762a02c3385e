#include "tools/onnx_run/placement.h"

#include <fmt/core.h>

namespace onnx_run {

std::map<std::string, int> count_nodes_by_provider(const sardonyx::Session& session) {
    std::map<std::string, int> counts;
    for (const std::string& provider : session.providers()) {
        counts[provider] = 0;
    }
    for (const sardonyx::NodePlacement& node : session.placement()) {
        ++counts[node.provider];
    }
    return counts;
}

std::string describe_placement(const sardonyx::Session& session) {
    const std::map<std::string, int> counts = count_nodes_by_provider(session);
    std::string text;
    for (const std::string& provider : session.providers()) {
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", provider, counts.at(provider));
    }
    return text;
}

Json list_fallbacks(const sardonyx::Session& session) {
    Json fallbacks = Json::array();
    for (const sardonyx::NodePlacement& node : session.placement()) {
        if (!node.reason.empty()) {
            fallbacks.push_back(
                {{"node", node.node}, {"op", node.op}, {"provider", node.provider}, {"reason", node.reason}});
        }
    }
    return fallbacks;
}

}  // namespace onnx_run
