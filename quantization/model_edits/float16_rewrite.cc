// A value keeps its name for its float32 form, so the model's inputs, outputs and subgraphs need no change.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/io/file_weights.h"
#include "core/tensor/tensor_elements.h"
#include "quantization/model_edits/model_editor.h"
#include "quantization/model_edits/rewrites.h"

namespace sardonyx::quantization {
namespace {

constexpr float kLargestFloat16 = 65504;
constexpr float kLeastNormalFloat16 = 6.1e-5F;

/// A constant beyond this stands for infinity, as a mask's does. It becomes the next, which leaves room for a sum.
constexpr float kLeastMaskValue = 1e9F;
constexpr float kMaskValue = 30000;

/// All the float operands of each have one type, and its results are about as large as its inputs.
constexpr auto kFollowers = std::to_array<std::string_view>({"Abs",
                                                             "Add",
                                                             "AveragePool",
                                                             "BatchNormalization",
                                                             "Clip",
                                                             "Concat",
                                                             "Conv",
                                                             "ConvTranspose",
                                                             "DepthToSpace",
                                                             "Div",
                                                             "Elu",
                                                             "Erf",
                                                             "Expand",
                                                             "Flatten",
                                                             "Gather",
                                                             "Gelu",
                                                             "Gemm",
                                                             "GlobalAveragePool",
                                                             "GlobalMaxPool",
                                                             "HardSigmoid",
                                                             "HardSwish",
                                                             "Identity",
                                                             "InstanceNormalization",
                                                             "LayerNormalization",
                                                             "LeakyRelu",
                                                             "MatMul",
                                                             "Max",
                                                             "MaxPool",
                                                             "Min",
                                                             "Mul",
                                                             "Neg",
                                                             "PRelu",
                                                             "Pad",
                                                             "ReduceMax",
                                                             "ReduceMean",
                                                             "Relu",
                                                             "Reshape",
                                                             "Resize",
                                                             "Shape",
                                                             "Sigmoid",
                                                             "Slice",
                                                             "Softmax",
                                                             "Split",
                                                             "Squeeze",
                                                             "Sub",
                                                             "Tanh",
                                                             "Tile",
                                                             "Transpose",
                                                             "Unsqueeze",
                                                             "Where"});

/// Their results may overflow float16 where their inputs do not, as the squares in a normalisation do.
constexpr auto kGrowers =
    std::to_array<std::string_view>({"CumSum", "Exp", "Pow", "ReduceProd", "ReduceSum", "ReduceSumSquare"});

/// Their results are small again.
constexpr auto kShrinkers = std::to_array<std::string_view>(
    {"LayerNormalization", "Log", "LogSoftmax", "Reciprocal", "Sigmoid", "Softmax", "Sqrt", "Tanh"});

bool is_one_of(const proto::Node& node, std::span<const std::string_view> ops) {
    return std::ranges::any_of(ops, [&](std::string_view op) { return is_standard(node, op); });
}

/// Nothing if an element overflows, or a lone number, such as an epsilon, loses its digits.
std::optional<Tensor> round_constant(const Tensor& constant) {
    Tensor numbers = as_float32(constant).clone();
    release_to_file(constant);
    for (float& number : numbers.mutable_values<float>()) {
        const float size = std::abs(number);
        if (std::isfinite(number) && size >= kLeastMaskValue) {
            number = std::copysign(kMaskValue, number);
        } else if ((std::isfinite(number) && size > kLargestFloat16) ||
                   (numbers.element_count() == 1 && size > 0 && size < kLeastNormalFloat16)) {
            return std::nullopt;
        }
    }
    return as_float16(numbers);
}

class Float16Rewrite {
public:
    Float16Rewrite(const SourceModel& source, const FormsByNode& forms, const ValueTypes& types,
                   const Calibration& calibration, Float16Weights& weights)
        : source_(source),
          forms_(forms),
          types_(types),
          calibration_(calibration),
          weights_(weights),
          editor_(source.encoded()) {
        for (const proto::ValueInfo& output : source.graph().output()) {
            outputs_.insert(output.name());
        }
        for (const auto& [node, chosen] : forms) {
            if (chosen.form == Form::kOriginal) {
                exact_weights_.insert(chosen.layer->weights_name);
            }
        }
    }

    EncodedModel rewrite() && {
        for (const proto::Node& node : source_.graph().node()) {
            if (can_narrow(node)) {
                add_narrow(node);
            } else {
                add_wide(node);
            }
        }
        for (const std::string& output : outputs_) {
            provide_wide(output);
        }
        return std::move(editor_).finish();
    }

private:
    [[nodiscard]] bool is_float32(const std::string& value) const {
        const auto type = types_.find(value);
        return type != types_.end() && type->second == ElementType::kFloat32;
    }

    /// The other float inputs of a Resize are its scales, which are float32 whatever the data is.
    [[nodiscard]] bool follows_type(const proto::Node& node, int input) const {
        return is_float32(node.input(input)) && (input == 0 || !is_standard(node, "Resize"));
    }

    [[nodiscard]] bool is_large(const std::string& value) const {
        const auto seen = calibration_.find(value);
        const bool is_seen_large = seen != calibration_.end() && !masks_.contains(value) &&
                                   seen->second.largest_magnitude() > kLargestFloat16 / 2;
        return is_seen_large || grown_.contains(value);
    }

    const std::optional<Tensor>& rounded(const std::string& constant) {
        const auto [entry, is_new] = weights_.try_emplace(constant);
        if (is_new) {
            entry->second = round_constant(*source_.constant(constant));
        }
        return entry->second;
    }

    [[nodiscard]] bool has_mask_values(const std::string& value) const {
        const Tensor* constant = source_.constant(value);
        if (constant == nullptr || constant->type() != ElementType::kFloat32 ||
            constant->element_count() >= kLeastWeights) {
            return masks_.contains(value);
        }
        return std::ranges::any_of(to_doubles(*constant),
                                   [](double number) { return std::abs(number) >= kLeastMaskValue; });
    }

    static bool grows(const proto::Node& node) {
        return is_one_of(node, kGrowers) || (is_standard(node, "Mul") && node.input(0) == node.input(1));
    }

    bool can_narrow(const proto::Node& node) {
        const auto layer = forms_.find(&node);
        const bool starts = layer != forms_.end() && layer->second.form == Form::kFloat16;
        const bool has_statistics = is_standard(node, "LayerNormalization") && node.output_size() > 1;
        // A cache that goes out would otherwise be rounded again in every step.
        const bool may_follow = layer == forms_.end() && is_one_of(node, kFollowers) && !grows(node) &&
                                !has_statistics && !outputs_.contains(node.output(0));
        if (!starts && !may_follow) {
            return false;
        }
        bool follows = false;
        bool adds_mask = false;
        for (int index = 0; index < node.input_size(); ++index) {
            const std::string& input = node.input(index);
            if (follows_type(node, index) &&
                (is_large(input) || (source_.constant(input) != nullptr && !rounded(input)))) {
                return false;
            }
            follows |= born_narrow_.contains(input);
            adds_mask |= has_mask_values(input) && (is_standard(node, "Add") || is_standard(node, "Where"));
        }
        const auto is_large_output = [&](const std::string& name) { return is_large(name); };
        return (starts || follows) && (adds_mask || std::ranges::none_of(node.output(), is_large_output));
    }

    void add_narrow(const proto::Node& original) {
        proto::Node node = original;
        for (int index = 0; index < node.input_size(); ++index) {
            if (follows_type(original, index)) {
                node.set_input(index, provide_narrow(original.input(index)));
            } else {
                provide_wide(original.input(index));
            }
        }
        for (std::string& output : *node.mutable_output()) {
            // An output that nothing reads has no known type, and can keep its name.
            if (is_float32(output)) {
                born_narrow_.insert(output);
                lacking_wide_.insert(output);
                narrow_names_[output] = editor_.claim(output + "_float16");
                note_masks(original, output);
                output = narrow_names_[output];
            }
        }
        *editor_.main_graph().add_node() = std::move(node);
    }

    void add_wide(const proto::Node& node) {
        std::set<std::string> inputs;
        add_read_names(node, inputs);
        bool has_grown = grows(node);
        for (const std::string& input : inputs) {
            provide_wide(input);
            const Tensor* constant = source_.constant(input);
            const bool is_large_constant =
                constant != nullptr && is_float32(input) && !rounded(input) &&
                (constant->element_count() > 1 || std::abs(to_doubles(*constant).front()) > 1);
            has_grown |= grown_.contains(input) || is_large_constant;
        }
        // The result of a layer is taken to be of an ordinary size, unless the samples show otherwise.
        for (const std::string& output : node.output()) {
            if (has_grown && is_float32(output) && !is_one_of(node, kShrinkers) && !forms_.contains(&node)) {
                grown_.insert(output);
            }
            note_masks(node, output);
        }
        *editor_.main_graph().add_node() = node;
    }

    void note_masks(const proto::Node& node, const std::string& output) {
        const auto is_mask = [&](const std::string& input) { return has_mask_values(input); };
        if (is_float32(output) && !is_one_of(node, kShrinkers) && !is_standard(node, "Clip") &&
            std::ranges::any_of(node.input(), is_mask)) {
            masks_.insert(output);
        }
    }

    std::string provide_narrow(const std::string& value) {
        std::string& name = narrow_names_[value];
        if (name.empty() && source_.constant(value) != nullptr) {
            name = editor_.add_constant(value + "_float16", rounded(value).value());
        } else if (name.empty()) {
            // With infinities, a row that is hidden whole would give NaN.
            const std::string bounded =
                masks_.contains(value) ? bound("Min", bound("Max", value, -kMaskValue), kMaskValue) : value;
            name = editor_.add(editor_.main_graph(), cast_to(ElementType::kFloat16), {bounded}, value + "_float16");
        }
        return name;
    }

    std::string bound(const std::string& op, const std::string& value, float limit) {
        const std::string constant =
            editor_.add_constant(value + "_limit", scalar_tensor(ElementType::kFloat32, limit));
        return editor_.add(editor_.main_graph(), {op}, {value, constant}, value + "_bounded");
    }

    /// Large weights are stored in float16 even for a node that computes in float32.
    void provide_wide(const std::string& value) {
        const Tensor* constant = source_.constant(value);
        const bool is_stored_narrow = constant != nullptr && constant->type() == ElementType::kFloat32 &&
                                      constant->element_count() >= kLeastWeights && !exact_weights_.contains(value) &&
                                      rounded(value) && editor_.replace_initializer(value);
        if (is_stored_narrow || lacking_wide_.erase(value) > 0) {
            editor_.add_node(editor_.main_graph(), cast_to(ElementType::kFloat32), {provide_narrow(value)}, {value});
        }
    }

    const SourceModel& source_;
    const FormsByNode& forms_;
    const ValueTypes& types_;
    const Calibration& calibration_;
    Float16Weights& weights_;
    ModelEditor editor_;

    std::set<std::string> outputs_;
    std::set<std::string> exact_weights_;
    std::map<std::string, std::string> narrow_names_;
    std::set<std::string> born_narrow_;
    std::set<std::string> lacking_wide_;
    std::set<std::string> grown_;
    std::set<std::string> masks_;  // They may hold numbers that stand for infinity.
};

}  // namespace

EncodedModel rewrite_to_float16(const SourceModel& source, const FormsByNode& forms, const ValueTypes& types,
                                const Calibration& calibration, Float16Weights& weights) {
    return Float16Rewrite(source, forms, types, calibration, weights).rewrite();
}

}  // namespace sardonyx::quantization
