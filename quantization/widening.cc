#include "quantization/widening.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"

namespace sardonyx::quantization {
namespace {

/// One layer's move from a rung to the next.
struct Step {
    size_t layer;
    size_t rung;
    double gain_per_byte;
    double bytes;
};

Step step_from(std::span<const Layer> layers, size_t index, size_t rung, double squared_error) {
    const Layer& layer = layers[index];
    const double bytes = layer.bytes_as(layer.ladder[rung + 1]) - layer.bytes_as(layer.ladder[rung]);
    return {index, rung, squared_error / bytes, bytes};
}

void sort_by_worth(std::vector<Step>& steps) {
    std::ranges::stable_sort(steps, std::greater(), &Step::gain_per_byte);
}

Choice after(std::span<const Step> steps, size_t layer_count) {
    Choice choice(layer_count);
    for (const Step& step : steps) {
        choice[step.layer] = std::max(choice[step.layer], step.rung + 1);
    }
    return choice;
}

/// Independent errors add as squares. So each layer is measured alone, in a model that is otherwise the original.
std::vector<Step> rank_steps(std::span<const Layer> layers, const Measure& measure, const Progress& progress) {
    constexpr size_t kSamplesForRanking = 4;
    Choice widest(layers.size());
    std::ranges::transform(layers, widest.begin(), [](const Layer& layer) { return layer.ladder.size() - 1; });
    std::vector<Step> steps;
    for (size_t index = 0; index < layers.size(); ++index) {
        progress("measuring each layer", static_cast<double>(index) / static_cast<double>(layers.size()));
        Choice alone = widest;
        alone[index] = 0;
        const double squared_error = std::pow(measure(alone, kSamplesForRanking), 2);
        steps.push_back(step_from(layers, index, 0, squared_error));
        if (widest[index] > 1) {
            // Four more bits leave a 256th of it. Blocks in place of one range for all the data leave about a 16th.
            const double remaining = layers[index].ladder.front() == Form::kInt4Blocks ? 1.0 / 256 : 1.0 / 16;
            steps.push_back(step_from(layers, index, 1, squared_error * remaining));
        }
    }
    sort_by_worth(steps);
    return steps;
}

}  // namespace

Choice widen_sensitive_layers(std::span<const Layer> layers, const std::function<double(const Layer&)>& squared_error) {
    constexpr double kWidenedShare = 0.25;
    std::vector<Step> steps;
    double budget = 0;
    for (size_t index = 0; index < layers.size(); ++index) {
        if (layers[index].ladder.front() == Form::kInt4Blocks) {
            steps.push_back(step_from(layers, index, 0, squared_error(layers[index])));
            budget += kWidenedShare * steps.back().bytes;
        }
    }
    sort_by_worth(steps);
    std::erase_if(steps, [&](const Step& step) { return (budget -= step.bytes) < 0; });
    return after(steps, layers.size());
}

Choice widen_to_fit(std::span<const Layer> layers, double max_error, const Measure& measure, const Progress& progress) {
    const auto error_after = [&](std::span<const Step> steps) {
        return measure(after(steps, layers.size()), SIZE_MAX);
    };
    if (error_after({}) <= max_error) {
        return Choice(layers.size());
    }
    std::vector<Step> steps = rank_steps(layers, measure, progress);
    if (const double least = error_after(std::span(steps).first(steps.size() - 1)); least > max_error) {
        fail(
            ErrorCode::kInvalidArgument,
            "no quantised form stays within an error of {:g}: with only the most harmless layer narrowed, it is {:.2g}",
            max_error, least);
    }

    // The first `too_few` steps have been seen to miss the limit, and the first `enough` to meet it.
    size_t too_few = 0;
    size_t enough = steps.size() - 1;
    while (enough - too_few > 1) {
        progress("widening layers",
                 1 - std::log(static_cast<double>(enough - too_few)) / std::log(static_cast<double>(steps.size())));
        const size_t middle = (too_few + enough) / 2;
        (error_after(std::span(steps).first(middle)) <= max_error ? enough : too_few) = middle;
    }
    steps.resize(enough);

    // The last step may have made earlier ones needless. Those of the least worth are tried.
    constexpr size_t kMostTakenBack = 12;
    for (size_t tried = 1; tried < std::min(enough, kMostTakenBack + 1); ++tried) {
        progress("narrowing layers again", static_cast<double>(tried) / kMostTakenBack);
        std::vector<Step> fewer = steps;
        fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(enough - 1 - tried));
        if (error_after(fewer) <= max_error) {
            steps = std::move(fewer);
        }
    }
    return after(steps, layers.size());
}

}  // namespace sardonyx::quantization
