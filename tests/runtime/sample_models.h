#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "core/tensor/tensor_elements.h"
#include "graph/builder.h"
#include "graph/model.h"
#include "graph/ops/axes.h"
#include "graph/ops/nn/normalizations.h"
#include "graph/ops/products/conv.h"
#include "runtime/session/settings.h"

namespace sardonyx {

inline Settings settings_for(int threads, bool memory_arena = true, bool memory_pattern = true) {
    Settings settings;
    settings.intra_op_threads = threads;
    settings.cpu_options["arena"] = memory_arena ? "1" : "0";
    settings.memory_pattern = memory_pattern;
    return settings;
}

inline bool are_identical(const std::vector<Value>& left, const std::vector<Value>& right) {
    return std::ranges::equal(left, right, identical, &Value::tensor, &Value::tensor);
}

inline Tensor random_tensor(const Shape& shape, std::mt19937& engine) {
    Tensor tensor = Tensor::uninitialized(ElementType::kFloat32, shape);
    std::uniform_real_distribution<float> distribution(-0.3F, 0.3F);
    for (float& element : tensor.mutable_values<float>()) {
        element = distribution(engine);
    }
    return tensor;
}

/// Makes a model with seeded weights.
class ModelSketch {
public:
    Builder& builder() { return builder_; }
    Dim symbol() { return model_.graph.new_symbol(); }

    Edge* input(const std::string& name, const Dims& shape, ElementType type = ElementType::kFloat32) {
        std::vector<Dimension> declared;
        for (const Dim& dim : shape) {
            declared.push_back({.size = dim.is_constant() ? std::optional(dim.value()) : std::nullopt});
        }
        model_.inputs.push_back({{.name = name, .element_type = type, .shape = declared}, std::nullopt, {type}});
        return model_.graph.add_input(name, {.type = type, .shape = shape});
    }

    Edge* weights(const Shape& shape) { return builder_.constant(random_tensor(shape, engine_)); }

    Edge* add(std::string_view op, std::vector<Edge*> inputs, Parameters parameters = {}) {
        return builder_.add(op, std::move(inputs), std::move(parameters));
    }

    Edge* convolution(Edge* image, int64_t filters, int64_t taps, int64_t groups = 1) {
        Edge* kernel = weights({filters, image->facts.dim(1).value() / groups, taps, taps});
        return builder_.add("Conv", {image, kernel, weights({filters})},
                            ConvParameters{.window = {.pads = Integers(4, taps / 2)}, .groups = groups});
    }

    Edge* linear(Edge* rows, int64_t depth, int64_t columns) {
        return add("Add", {add("MatMul", {rows, weights({depth, columns})}), weights({columns})});
    }

    /// Ends the writer's use.
    Model finish(const std::vector<Edge*>& outputs) {
        for (Edge* output : outputs) {
            model_.outputs.push_back(
                {.name = "output" + std::to_string(output->id()), .element_type = output->facts.type});
            model_.graph.add_output(output);
        }
        return std::move(model_);
    }

private:
    Model model_;
    Builder builder_{model_.graph, "the test's node"};
    std::mt19937 engine_{1};
};

/// Dense, depthwise and pointwise convolutions, a residual and pooling, over images of any size.
inline Model convolutional_model() {
    ModelSketch writer;
    Edge* image = writer.input("image", {writer.symbol(), 3, writer.symbol(), writer.symbol()});
    Edge* stem = writer.add("MaxPool", {writer.add("Relu", {writer.convolution(image, 24, 3)})},
                            PoolParameters{{.kernel_shape = {2, 2}, .strides = {2, 2}}});
    Edge* spatial = writer.add("HardSwish", {writer.convolution(stem, 24, 3, 24)});
    Edge* block = writer.add("Add", {writer.convolution(spatial, 24, 1), stem});
    Edge* features = writer.add("Concat", {block, writer.convolution(block, 16, 3)}, AlongAxis(1));
    Edge* pooled = writer.add("Flatten", {writer.add("GlobalAveragePool", {features})});
    return writer.finish({writer.add("Softmax", {writer.linear(pooled, 40, 10)})});
}

inline std::vector<NamedValue> image_inputs(int64_t batch, int64_t size) {
    std::mt19937 engine(batch + size);
    return {{"image", random_tensor({batch, 3, size, size}, engine)}};
}

inline constexpr int64_t kVocabularySize = 50;

/// An embedding and one encoder layer, with the arithmetic on shapes that exporters write.
inline Model transformer_model() {
    constexpr int64_t kWidth = 64;
    constexpr int64_t kHeads = 4;
    ModelSketch writer;
    Builder& builder = writer.builder();
    const Dims token_shape{writer.symbol(), writer.symbol()};
    Edge* tokens = writer.input("tokens", token_shape, ElementType::kInt64);
    Edge* mask = writer.add("Unsqueeze", {writer.input("mask", token_shape), builder.integers({1, 2})});
    Edge* hidden = writer.add("Gather", {writer.weights({kVocabularySize, kWidth}), tokens});

    const auto with_widths = [&](Edge* edge, const Integers& widths) {
        Edge* sizes = writer.add("Concat", {writer.add("Shape", {tokens}), builder.integers(widths)}, AlongAxis(0));
        return builder.reshape(edge, sizes);
    };
    const auto heads = [&](const Integers& order) {
        return builder.transpose(with_widths(writer.linear(hidden, kWidth, kWidth), {kHeads, kWidth / kHeads}), order);
    };
    const auto add_and_normalize = [&](Edge* update, Edge* residual) {
        Edge* sum = writer.add("Add", {update, residual});
        return writer.add("LayerNormalization", {sum, writer.weights({kWidth}), writer.weights({kWidth})},
                          NormalizationParameters());
    };

    Edge* scores = writer.add("MatMul", {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
    scores = writer.add("Add", {writer.add("Mul", {scores, builder.scalar(0.25, scores)}), mask});
    Edge* context = writer.add("MatMul", {writer.add("Softmax", {scores}), heads({0, 2, 1, 3})});
    context = with_widths(builder.transpose(context, {0, 2, 1, 3}), {kWidth});
    Edge* attended = add_and_normalize(writer.linear(context, kWidth, kWidth), hidden);
    Edge* expanded = writer.add("Gelu", {writer.linear(attended, kWidth, 2 * kWidth)});
    Edge* encoded = add_and_normalize(writer.linear(expanded, 2 * kWidth, kWidth), attended);
    return writer.finish({encoded, writer.add("ReduceMean", {encoded, builder.integers({1})})});
}

inline std::vector<NamedValue> token_inputs(int64_t batch, int64_t length) {
    std::mt19937 engine(batch + length);
    Tensor tokens(ElementType::kInt64, {batch, length});
    for (int64_t& token : tokens.mutable_values<int64_t>()) {
        token = static_cast<int64_t>(engine() % kVocabularySize);
    }
    return {{"tokens", tokens}, {"mask", random_tensor({batch, length}, engine)}};
}

}  // namespace sardonyx
