#include "tools/onnx_run/diff/non_finite.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/progress.h"
#include "tools/onnx_run/values/elements.h"
#include "tools/onnx_run/values/summary.h"
#include "tools/onnx_run/warn.h"

namespace onnx_run {
namespace {

using sardonyx::NamedValue;
using sardonyx::Value;

void count_in(const Value& value, NonFiniteCounts& counts) {
    const auto count = [&](double number) {
        counts.nans += std::isnan(number) ? 1 : 0;
        counts.infinities += std::isinf(number) ? 1 : 0;
    };
    if (value.kind() == Value::Kind::kSequence) {
        std::ranges::for_each(value.elements(), [&](const Value& member) { count_in(member, counts); });
    } else if (value.kind() == Value::Kind::kMap) {
        count_in(value.map_values(), counts);
    } else if (value.kind() == Value::Kind::kTensor && onnx_run::is_float(value.tensor().type())) {
        const sardonyx::Tensor& tensor = value.tensor();
        counts.elements += tensor.element_count();
        if (tensor.type() == sardonyx::ElementType::kFloat32) {
            std::ranges::for_each(tensor.values<float>(), count);
            return;
        }
        for (std::size_t index = 0; index < tensor.element_count(); ++index) {
            count(to_double(element_at(tensor, index)));
        }
    }
}

/// One run in which some values are looked at. A walk back through the graph passes over the others.
class Trace {
public:
    Trace(const sardonyx::GraphOutline& graph, const Side& side, const std::vector<NamedValue>& inputs, Names watched)
        : side_(side), inputs_(inputs), producers_(producers_of(graph)), watched_(std::move(watched)) {
        const Observation observation = side.observe(inputs, watched_, {});
        for (std::size_t index = 0; index < watched_.size(); ++index) {
            counts_[watched_[index]] = NonFiniteCounts::of(observation.values[index]);
        }
    }

    [[nodiscard]] bool shows_any_in(const std::string& value) const {
        const auto counts = counts_.find(value);
        return counts != counts_.end() && counts->second.any();
    }

    /// A constant's infinity, which is usually a mask's, is nothing that was made.
    [[nodiscard]] std::optional<std::string> first_made() const {
        const auto value = std::ranges::find_if(watched_, [&](const std::string& name) {
            return shows_any_in(name) && !producers_.at(name)->inputs.empty() && !first_source(name, false);
        });
        return value != watched_.end() ? std::optional(*value) : std::nullopt;
    }

    [[nodiscard]] NonFiniteOrigin origin_of(std::string value) const {
        const bool is_nan = counts_.at(value).nans > 0;
        while (const auto source = is_nan ? first_source(value, true) : std::nullopt) {
            value = *source;
        }
        NonFiniteOrigin origin;
        while (const auto source = first_source(value, false)) {
            if (is_nan && !origin.turns_nan) {
                origin.turns_nan = producers_.at(value)->name;
            }
            value = *source;
        }
        origin.node = producers_.at(value)->name;
        origin.value = value;
        origin.counts = counts_.at(value);
        look_at_operands(origin);
        return origin;
    }

private:
    /// The nearest values before `value` that are watched, or that no node computes.
    [[nodiscard]] std::set<std::string> sources_of(const std::string& value) const {
        std::set<std::string> seen;
        std::set<std::string> sources;
        for (Names pending{value}; !pending.empty();) {
            const std::set<std::string> read = read_values(*producers_.at(pending.back()));
            pending.pop_back();
            for (const std::string& name : read) {
                if (counts_.contains(name) || !producers_.contains(name)) {
                    sources.insert(name);
                } else if (seen.insert(name).second) {
                    pending.push_back(name);
                }
            }
        }
        return sources;
    }

    [[nodiscard]] std::optional<std::string> first_source(const std::string& value, bool needs_nan) const {
        const std::set<std::string> sources = sources_of(value);
        const auto source = std::ranges::find_if(watched_, [&](const std::string& name) {
            return sources.contains(name) && (needs_nan ? counts_.at(name).nans > 0 : shows_any_in(name));
        });
        return source != watched_.end() ? std::optional(*source) : std::nullopt;
    }

    /// Weights are fetched only here, because all of them together would be a second copy of the model.
    void look_at_operands(NonFiniteOrigin& origin) const {
        const sardonyx::NodeOutline& node = *producers_.at(origin.value);
        const std::set<std::string> sources = sources_of(origin.value);
        Names names;
        std::ranges::copy_if(sources, std::back_inserter(names), [&](const std::string& name) {
            const bool is_input = std::ranges::count(inputs_, name, &NamedValue::name) > 0;
            return node.subgraphs.empty() || is_input || producers_.contains(name) ||
                   std::ranges::count(node.inputs, name) > 0;
        });
        const std::vector<Value> values =
            names.empty() ? std::vector<Value>() : side_.observe(inputs_, names, {}).values;
        for (std::size_t index = 0; index < names.size(); ++index) {
            const NonFiniteCounts counts = NonFiniteCounts::of(values[index]);
            if (counts.any() && !producers_.contains(names[index])) {
                if (counts.nans == 0 && origin.counts.nans > 0) {
                    origin.turns_nan = origin.node;
                }
                origin = {.value = names[index], .counts = counts, .turns_nan = origin.turns_nan};
                return;
            }
            origin.operands.push_back(fmt::format("'{}': {}", names[index], summarize_range(values[index])));
        }
    }

    const Side& side_;
    const std::vector<NamedValue>& inputs_;
    std::map<std::string, const sardonyx::NodeOutline*> producers_;
    Names watched_;  // In running order.
    std::map<std::string, NonFiniteCounts> counts_;
};

void describe_origin(const NonFiniteOrigin& origin, Report& report) {
    if (origin.node.empty()) {
        report.print("  The model is given them: '{}' has {}.\n", origin.value, to_string(origin.counts));
    } else {
        report.print("  {} makes the first from finite inputs: '{}' has {}.\n", origin.node, origin.value,
                     to_string(origin.counts));
    }
    for (const std::string& operand : origin.operands) {
        report.print("    It reads {}\n", operand);
    }
    if (!origin.fusion.empty()) {
        report.print("  It does so only when it is fused, as {}.\n", origin.fusion);
    }
    if (origin.turns_nan) {
        report.print("  {} then turns an infinity into NaN.\n", *origin.turns_nan);
    }
}

Json origin_to_json(const NonFiniteOrigin& origin) {
    return {{"node", origin.node.empty() ? Json() : Json(origin.node)},
            {"value", origin.value},
            {"nans", origin.counts.nans},
            {"infinities", origin.counts.infinities},
            {"turns_nan", origin.turns_nan}};
}

}  // namespace

NonFiniteCounts NonFiniteCounts::of(const Value& value) {
    NonFiniteCounts counts;
    count_in(value, counts);
    return counts;
}

std::string to_string(const NonFiniteCounts& counts) {
    const std::string nans = counts.nans > 0 ? fmt::format("{} NaN", counts.nans) : "";
    const std::string infinities = counts.infinities > 0 ? fmt::format("{} infinite", counts.infinities) : "";
    return fmt::format("{}{}{} of {} elements", nans, nans.empty() || infinities.empty() ? "" : " and ", infinities,
                       counts.elements);
}

std::optional<NonFiniteOrigin> trace_non_finite(const sardonyx::GraphOutline& graph, const Side& side,
                                                const std::vector<NamedValue>& inputs,
                                                const std::optional<std::string>& output) {
    Names watched = needed_values(graph, output ? Names{*output} : graph.outputs);
    if (watched.empty()) {
        return std::nullopt;
    }
    const Trace whole(graph, side, inputs, watched);
    const std::optional<std::string> value = output ? output : whole.first_made();
    if (!value || whole.shows_any_in(*value)) {
        return value ? std::optional(whole.origin_of(*value)) : std::nullopt;
    }

    // Looking at every value has undone the fusion that makes them.
    auto forms = side.observe(inputs, {watched.back()}, {}).forms;
    std::erase_if(watched, [&](const std::string& name) { return name != output && !forms.contains(name); });
    const Trace fused(graph, side, inputs, watched);
    if (!fused.shows_any_in(watched.back())) {
        return std::nullopt;
    }
    NonFiniteOrigin origin = fused.origin_of(watched.back());
    origin.fusion = forms[origin.value];
    return origin;
}

void NonFiniteFlags::declare(Flags& flags) {
    flags.flag("--find-non-finite", is_asked,
               "Name the first node that makes NaN or infinity, even if no output has one");
}

bool NonFiniteFlags::explain(const std::string& model, const SessionFlags& flags, const std::vector<NamedValue>& inputs,
                             const std::vector<NamedValue>& outputs, Report& report) const {
    std::optional<std::string> worst;
    NonFiniteCounts worst_counts;
    for (const auto& [name, value] : outputs) {
        const NonFiniteCounts counts = NonFiniteCounts::of(value);
        if (counts.any() && (!worst || (counts.nans > 0 && worst_counts.nans == 0))) {
            worst = name;
            worst_counts = counts;
        }
    }
    report.set("non_finite", Json());
    if (!worst && !is_asked) {
        return false;
    }
    report.print("\n{}\n", worst ? fmt::format("Output '{}' has {}.", *worst, to_string(worst_counts))
                                 : "No output has NaN or an infinity.");
    std::optional<NonFiniteOrigin> origin;
    try {
        Progress progress;
        progress.show("looking at every value", 0);
        const sardonyx::FileOutline file = sardonyx::diagnostics::outline_file(model, flags.options());
        origin = trace_non_finite(file.graph, *make_own_side(model, flags), inputs, worst);
    } catch (const std::exception& error) {
        // The run itself has succeeded, but holding every value may be beyond its limits.
        warn("they cannot be traced: {}", error.what());
        return worst_counts.nans > 0;
    }
    if (!origin) {
        report.print("  No node makes one{}.\n", worst ? " in a further run" : " from finite inputs");
        return false;
    }
    describe_origin(*origin, report);
    report.set("non_finite", origin_to_json(*origin));
    return worst_counts.nans > 0 && (!origin->node.empty() || origin->turns_nan);
}

}  // namespace onnx_run
