#include "tools/onnx_run/profile/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

namespace onnx_run {
namespace {

Cost cost_of(const NodeEvent& event) {
    return {.node = event.node, .op = event.op, .provider = event.provider, .shapes = event.shapes};
}

bool has_gpu_limits(const Cost& cost, const MachineLimits& limits) {
    return limits.gpu && cost.provider == "cuda";
}

double peak_operations(const Cost& cost, std::string_view type, const MachineLimits& limits) {
    if (!has_gpu_limits(cost, limits)) {
        return limits.flops;
    }
    if (type == "float16" || type == "bfloat16") {
        return limits.gpu->float16_operations;
    }
    return type == "int8" || type == "uint8" ? limits.gpu->int8_operations : limits.gpu->float32_operations;
}

void set_floor(Cost& cost, const MachineLimits& limits) {
    if (cost.bytes > 0) {
        const double bandwidth = has_gpu_limits(cost, limits) ? limits.gpu->bytes : limits.bytes_per_second;
        const double moving_ms = 1000 * cost.bytes / bandwidth;
        cost.floor_ms = std::max(cost.computing_ms, moving_ms);
        cost.is_bound_by_memory = moving_ms > cost.computing_ms;
    }
}

std::vector<Cost> cost_nodes(const std::vector<TracedRun>& runs, const TracedRun& median_run,
                             const MachineLimits& limits) {
    const auto key_of = [](const auto& call) { return std::tuple(call.node, call.op, call.provider); };
    std::map<std::tuple<std::string, std::string, std::string>, std::size_t> positions;
    std::vector<Cost> costs;
    for (const NodeEvent& event : median_run.events) {
        const auto [entry, is_new] = positions.try_emplace(key_of(event), costs.size());
        Cost& cost = is_new ? costs.emplace_back(cost_of(event)) : costs[entry->second];
        ++cost.calls;
        cost.operations += event.operations;
        cost.bytes += event.bytes;
        cost.computing_ms += 1000 * event.operations / peak_operations(cost, event.type, limits);
    }
    std::vector<std::vector<double>> times(costs.size(), std::vector<double>(runs.size()));
    for (std::size_t run = 0; run < runs.size(); ++run) {
        for (const NodeEvent& event : runs[run].events) {
            if (const auto entry = positions.find(key_of(event)); entry != positions.end()) {
                times[entry->second][run] += event.own_ms;
            }
        }
    }
    for (std::size_t index = 0; index < costs.size(); ++index) {
        std::ranges::sort(times[index]);
        costs[index].ms = times[index][runs.size() / 2];
        set_floor(costs[index], limits);
    }
    return costs;
}

std::vector<Cost> cost_operators(const std::vector<Cost>& nodes, const MachineLimits& limits) {
    std::vector<Cost> totals;
    for (const Cost& node : nodes) {
        auto total = std::ranges::find_if(
            totals, [&](const Cost& other) { return other.op == node.op && other.provider == node.provider; });
        if (total == totals.end()) {
            total = totals.insert(total, Cost{.op = node.op, .provider = node.provider});
        }
        total->calls += node.calls;
        total->ms += node.ms;
        total->operations += node.operations;
        total->bytes += node.bytes;
        total->computing_ms += node.computing_ms;
    }
    for (Cost& total : totals) {
        set_floor(total, limits);
    }
    return totals;
}

}  // namespace

std::optional<double> Cost::share_of_limit() const {
    return floor_ms && ms > 0 ? std::optional(*floor_ms / ms) : std::nullopt;
}

std::string Cost::describe_share_of_limit() const {
    const std::optional<double> share = share_of_limit();
    return share ? fmt::format("{:.0f}% of {}", 100 * *share, is_bound_by_memory ? "memory" : "arithmetic") : "";
}

Profile Profile::summarize(const std::vector<TracedRun>& runs, const MachineLimits& limits) {
    std::vector<double> durations(runs.size());
    std::ranges::transform(runs, durations.begin(), &TracedRun::duration_ms);
    std::ranges::sort(durations);
    Profile profile{.run_count = runs.size(),
                    .median_run = *std::ranges::find(runs, durations[runs.size() / 2], &TracedRun::duration_ms),
                    .limits = limits};
    profile.nodes = cost_nodes(runs, profile.median_run, limits);
    profile.operators = cost_operators(profile.nodes, limits);
    for (std::vector<Cost>* costs : {&profile.nodes, &profile.operators}) {
        std::ranges::stable_sort(*costs, std::greater(), &Cost::ms);
    }
    for (const Cost& node : profile.nodes) {
        profile.total_ms += node.ms;
    }
    return profile;
}

std::string Profile::describe_limits() const {
    std::string text = fmt::format("The machine's limits are {:.0f} GFLOP/s and {:.1f} GB/s from memory.",
                                   limits.flops / 1e9, limits.bytes_per_second / 1e9);
    if (const auto& gpu = limits.gpu) {
        text += fmt::format(
            " The GPU's are {:.0f} GFLOP/s in float32, {:.0f} in float16, {:.0f} in int8, and {:.0f} GB/s.",
            gpu->float32_operations / 1e9, gpu->float16_operations / 1e9, gpu->int8_operations / 1e9, gpu->bytes / 1e9);
    }
    return text;
}

}  // namespace onnx_run
