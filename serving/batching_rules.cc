#include "serving/batching_rules.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/tensor_elements.h"
#include "providers/cpu/cpu_provider.h"
#include "runtime/placement/evaluation.h"
#include "runtime/session/thread_counts.h"
#include "serving/row_independence.h"
#include "serving/stacking.h"

namespace sardonyx::serving {
namespace {

constexpr std::int64_t kTrialRows = 3;

/// For free sizes: a short text, and then what image networks of more and more stages take.
constexpr std::array<std::int64_t, 3> kTrialSizes{20, 64, 256};

Shape trial_shape(const ValueInfo& input, std::int64_t rows, std::int64_t free_size) {
    Shape shape;
    for (const Dimension& axis : input.shape.value()) {
        shape.push_back(shape.empty() ? rows : axis.size.value_or(free_size));
    }
    return shape;
}

bool is_mask(const ValueInfo& input) {
    return input.name.find("mask") != std::string::npos;
}

/// One row. Integers are 0 or 1, which suit any table, and a mask hides nothing.
Inputs trial_request(const std::vector<ValueInfo>& inputs, std::int64_t free_size, std::uint32_t seed) {
    std::mt19937 generator(seed);
    std::uniform_real_distribution<double> uniform(0, 1);
    Inputs request;
    for (const ValueInfo& input : inputs) {
        const Shape shape = trial_shape(input, 1, free_size);
        std::vector<double> elements(element_count(shape), 1);
        for (double& element : is_mask(input) ? std::span<double>() : elements) {
            element = is_float(input.element_type) ? uniform(generator) : std::round(uniform(generator));
        }
        request.push_back({input.name, is_computable(input.element_type)
                                           ? tensor_from_doubles(input.element_type, shape, elements)
                                           : Tensor(input.element_type, shape)});
    }
    return request;
}

bool has_whole_bytes(ElementType type) {
    return type == ElementType::kString || (type != ElementType::kUndefined && bit_width(type) >= 8);
}

std::optional<std::string> interface_obstacle(const Session& session) {
    if (session.inputs().empty()) {
        return "the model has no input";
    }
    for (const ValueInfo& input : session.inputs()) {
        if (!has_whole_bytes(input.element_type) || !input.shape || input.shape->empty() || input.shape->front().size) {
            return fmt::format("input '{}' has no first axis of free size", input.name);
        }
    }
    for (const ValueInfo& output : session.outputs()) {
        if (!has_whole_bytes(output.element_type)) {
            return fmt::format("output '{}' is a {}", output.name, output.type);
        }
    }
    return std::nullopt;
}

/// Reads the model again with fixed shapes. Its weights stay in the file.
std::optional<std::string> graph_obstacle(const std::filesystem::path& path, const Settings& settings,
                                          const std::vector<ValueInfo>& inputs, std::int64_t free_size) {
    ReadOptions reading = settings.reading;
    reading.for_saving = reading.hash_files = false;
    for (const ValueInfo& input : inputs) {
        reading.input_shapes[input.name] = trial_shape(input, kTrialRows, free_size);
    }
    Model model = read_model(path, {.threshold = LogLevel::kError}, reading);
    for (size_t index = 0; index < model.inputs.size(); ++index) {
        if (const std::optional<Tensor>& fallback = model.inputs[index].default_value) {
            model.graph.replace_uses(model.graph.inputs()[index], model.graph.add_constant(*fallback));
        }
    }
    const CpuProvider provider;
    const std::shared_ptr<ThreadPool> pool = make_thread_pool(1, 0, ThreadPool::kUsualSpin);
    const Evaluator evaluator = [&](const Node& node) { return evaluate(node, input_facts(node), provider, *pool); };
    Tally tally;
    simplify(model.graph, {.disabled_passes = {"common_subexpressions", "weight_scaling"}}, evaluator, tally);
    return find_mixing(model.graph, kTrialRows, provider, *pool);
}

bool are_close(const Tensor& actual, const Tensor& expected) {
    if (!is_float(expected.type()) || !std::ranges::equal(actual.shape(), expected.shape())) {
        return identical(actual, expected);
    }
    const std::vector<double> got = to_doubles(actual);
    const std::vector<double> wanted = to_doubles(expected);
    double change = 0;
    double size = 0;
    for (size_t index = 0; index < got.size(); ++index) {
        change += got[index] != wanted[index] ? std::pow(got[index] - wanted[index], 2) : 0;
        size += std::isfinite(wanted[index]) ? std::pow(wanted[index], 2) : 0;
    }
    const double tolerance = bit_width(expected.type()) < 32 ? 1e-2 : 1e-3;
    return change <= tolerance * tolerance * size;
}

std::vector<std::string> output_names_of(const Session& session) {
    std::vector<std::string> names(session.outputs().size());
    std::ranges::transform(session.outputs(), names.begin(), &ValueInfo::name);
    return names;
}

}  // namespace

BatchingRules::BatchingRules(const std::filesystem::path& model, const Settings& settings, const Session& session,
                             bool skips_padding)
    : obstacle_(interface_obstacle(session).value_or("")), inputs_(session.inputs()) {
    if (!obstacle_.empty()) {
        return;
    }
    for (const std::int64_t size : kTrialSizes) {
        try {
            obstacle_ = graph_obstacle(model, settings, inputs_, size).value_or("");
            const std::vector<Inputs> requests{trial_request(inputs_, size, 1), trial_request(inputs_, size, 2)};
            if (!obstacle_.empty()) {
                // The size may be at fault, and then this throws.
                static_cast<void>(session.run(requests.front()));
            } else if (!agree_together(session, requests)) {
                obstacle_ = "a row's results change with its place or with the size of the batch";
            }
            break;
        } catch (const Error& error) {
            obstacle_ = fmt::format("a trial batch failed: {}", error.what());
        }
    }
    if (obstacle_.empty() && skips_padding) {
        try_padding(session);
    }
}

void BatchingRules::try_padding(const Session& session) {
    const auto is_tokens = [](const ValueInfo& input) {
        return input.shape.value().size() == 2 && !input.shape.value()[1].size && is_computable(input.element_type);
    };
    if (!std::ranges::all_of(inputs_, is_tokens) || std::ranges::count_if(inputs_, is_mask) != 1) {
        return;
    }
    mask_ = std::ranges::find_if(inputs_, is_mask) - inputs_.begin();
    const std::vector<Inputs> texts{trial_request(inputs_, 7, 1), trial_request(inputs_, kTrialSizes.front(), 2)};
    try {
        const std::vector<Value> shorter = session.run(texts.front());
        const std::vector<Value> longer = session.run(texts.back());
        for (size_t index = 0; index < shorter.size(); ++index) {
            const std::span<const std::int64_t> shape = shorter[index].tensor().shape();
            if (shape.size() > 1 && shape[1] == 7 && longer[index].tensor().shape()[1] == kTrialSizes.front()) {
                token_outputs_.insert(session.outputs()[index].name);
            }
        }
        mask_ = agree_together(session, texts) ? mask_ : std::nullopt;
    } catch (const Error&) {
        mask_.reset();
    }
}

bool BatchingRules::agree_together(const Session& session, const std::vector<Inputs>& requests) const {
    std::vector<const Inputs*> members(requests.size());
    std::ranges::transform(requests, members.begin(), [](const Inputs& request) { return &request; });
    const std::vector<std::vector<Value>> together = run_together(session, members, output_names_of(session), {});
    const auto is_close = [](const Value& actual, const Value& expected) {
        return are_close(actual.tensor(), expected.tensor());
    };
    for (size_t index = 0; index < requests.size(); ++index) {
        if (!std::ranges::equal(together[index], session.run(requests[index]), is_close)) {
            return false;
        }
    }
    return true;
}

std::int64_t BatchingRules::arrange(Inputs& inputs) const {
    if (!obstacle_.empty() || inputs.size() != inputs_.size()) {
        return 0;
    }
    for (size_t index = 0; index < inputs.size(); ++index) {
        const auto found = std::ranges::find(inputs, inputs_[index].name, &NamedValue::name);
        if (found == inputs.end() || found->value.kind() != Value::Kind::kTensor) {
            return 0;
        }
        std::swap(*found, inputs[index]);
        const Tensor& tensor = inputs[index].value.tensor();
        if (tensor.device() != Device() || tensor.type() != inputs_[index].element_type ||
            tensor.element_count() == 0 || tensor.shape().size() != inputs_[index].shape.value().size() ||
            tensor.shape()[0] != inputs.front().value.tensor().shape()[0]) {
            return 0;
        }
    }
    return inputs.front().value.tensor().shape()[0];
}

/// A text that is hidden whole attends to all of its positions, and so would to more padding.
bool BatchingRules::may_be_padded(const Inputs& inputs) const {
    if (!mask_) {
        return false;
    }
    const Tensor& mask = inputs[*mask_].value.tensor();
    const std::vector<double> elements = to_doubles(mask);
    for (auto row = elements.begin(); row != elements.end(); row += mask.shape()[1]) {
        if (std::find(row, row + mask.shape()[1], 1) == row + mask.shape()[1]) {
            return false;
        }
    }
    return std::ranges::all_of(
        inputs, [&](const NamedValue& input) { return input.value.tensor().shape()[1] == mask.shape()[1]; });
}

bool BatchingRules::fit_together(const Inputs& left, const Inputs& right) const {
    const auto have_same_rows = [](const NamedValue& one, const NamedValue& other) {
        return std::ranges::equal(one.value.tensor().shape().subspan(1), other.value.tensor().shape().subspan(1));
    };
    return std::ranges::equal(left, right, have_same_rows) || (may_be_padded(left) && may_be_padded(right));
}

std::vector<std::vector<Value>> BatchingRules::run_together(const Session& session,
                                                            std::span<const Inputs* const> requests,
                                                            const std::vector<std::string>& output_names,
                                                            const RunOptions& options) const {
    Inputs batch;
    for (const ValueInfo& input : inputs_) {
        std::vector<Tensor> parts;
        parts.reserve(requests.size());
        for (const Inputs* request : requests) {
            parts.push_back((*request)[batch.size()].value.tensor());
        }
        batch.push_back({input.name, stack(parts)});
    }
    const std::vector<Value> outputs = session.run(batch, output_names, options);

    std::vector<std::vector<Value>> results;
    std::int64_t first = 0;
    for (const Inputs* request : requests) {
        const std::span<const std::int64_t> shape = request->front().value.tensor().shape();
        std::vector<Value>& own = results.emplace_back();
        for (const Value& output : outputs) {
            const Tensor& whole = output.tensor();
            require(!whole.shape().empty() && whole.shape()[0] == batch.front().value.tensor().shape()[0],
                    "an output does not have a row for each row of the batch");
            const bool is_cut = mask_ && token_outputs_.contains(output_names[own.size()]) &&
                                whole.shape()[1] == batch.front().value.tensor().shape()[1];
            own.emplace_back(take_rows(whole, first, shape[0], is_cut ? shape[1] : -1));
        }
        first += shape[0];
    }
    return results;
}

}  // namespace sardonyx::serving
