// Average pooling and normalisation: one primitive each, on an input and perhaps a scale and a shift. oneDNN's max
// pooling and softmax are not used, because they give plausible numbers in place of NaN.

#include <array>

#include "graph/ops/nn/normalizations.h"
#include "graph/ops/nn/windows.h"
#include "providers/dnnl/kernel_entry.h"
#include "providers/dnnl/sliding_window.h"

namespace sardonyx::onednn {
namespace {

using dnnl::algorithm;

constexpr auto kInference = dnnl::prop_kind::forward_inference;
constexpr size_t kScaleInput = 1;
constexpr size_t kShiftInput = 2;
constexpr size_t kMaxImageRank = 5;

MemoryDescription images(const Inference& call, const Shape& shape) {
    return describe(Geometry::dense(call.input(0).type, shape, Layout::channels_last(shape.size())));
}

MemoryDescription rows(const Inference& call, int64_t length) {
    return describe(Geometry::dense(call.input(0).type, {element_count(input_shape(call, 0)) / length, length}));
}

Choice choose_pooling(const Inference& call) {
    const Shape input = input_shape(call, 0);
    const auto* pool = call.node().parameters.find<PoolParameters>();  // A global pooling has none.
    const bool counts_padding = pool != nullptr && pool->counts_padding;
    Window window =
        pool != nullptr ? resolve_window(*pool, input) : resolve_window(WindowParameters(), input, input.from(2));
    for (WindowAxis& axis : window) {
        // oneDNN has no `ceil_mode`. More padding does the same, unless padding counts.
        const int64_t overhang = axis.position(axis.output_size - 1, axis.taps - 1) + 1 - axis.input_size;
        if (counts_padding && overhang > axis.pad_end) {
            return {};
        }
        axis.pad_end = std::max<int64_t>(overhang, 0);
    }
    if (!SlidingWindow::can_describe(window)) {
        return {};
    }
    const SlidingWindow sliding(window);
    const algorithm average =
        counts_padding ? algorithm::pooling_avg_include_padding : algorithm::pooling_avg_exclude_padding;
    return dnnl::pooling_forward::primitive_desc(
        engine(), kInference, average, images(call, input), images(call, call.planned_shape(0)), sliding.strides,
        sliding.taps, sliding.gaps, sliding.pads_begin, sliding.pads_end, usual_attributes(), kMayBeEmpty);
}

/// Whether an input is absent, or is the same whole row for every row.
bool is_absent_or_row(const Inference& call, size_t index, const Shape& row) {
    if (!call.has(index)) {
        return true;
    }
    const Shape shape = input_shape(call, index);
    const int64_t length = element_count(row);
    return element_count(shape) == length && element_count(broadcast_shapes(shape, row)) == length;
}

Choice choose_layer_normalization(const Inference& call) {
    using Flags = dnnl::normalization_flags;
    const auto& norm = call.parameters<NormalizationParameters>();
    const Shape row = input_shape(call, 0).from(normalize_axis(norm.axis, call.rank(0)));
    if (!is_absent_or_row(call, kScaleInput, row) || !is_absent_or_row(call, kShiftInput, row)) {
        return {};
    }
    const Flags flags = (call.node().is("RMSNormalization") ? Flags::rms_norm : Flags::none) |
                        (call.has(kScaleInput) ? Flags::use_scale : Flags::none) |
                        (call.has(kShiftInput) ? Flags::use_shift : Flags::none);
    const MemoryDescription data = rows(call, element_count(row));
    return dnnl::layer_normalization_forward::primitive_desc(engine(), kInference, data, data, data.get_data_type(),
                                                             norm.epsilon, flags, usual_attributes(), kMayBeEmpty);
}

/// Its scale and shift are always float32, with an element for each channel.
Choice choose_group_normalization(const Inference& call) {
    using Flags = dnnl::normalization_flags;
    const auto& norm = call.parameters<GroupNormalizationParameters>();
    const Shape shape = input_shape(call, 0);
    if (norm.per_group || call.input(0).type != ElementType::kFloat32 || shape.size() > kMaxImageRank) {
        return {};
    }
    return dnnl::group_normalization_forward::primitive_desc(
        engine(), kInference, images(call, shape), images(call, shape), norm.groups.value_or(shape[1]), norm.epsilon,
        Flags::use_scale | Flags::use_shift, usual_attributes(), kMayBeEmpty);
}

/// oneDNN centres a window of even size differently.
Choice choose_response_normalization(const Inference& call) {
    const auto& norm = call.parameters<LrnParameters>();
    const Shape shape = input_shape(call, 0);
    if (norm.size % 2 == 0 || shape.size() > kMaxImageRank) {
        return {};
    }
    return dnnl::lrn_forward::primitive_desc(engine(), kInference, algorithm::lrn_across_channels, images(call, shape),
                                             images(call, shape), norm.size, norm.alpha, norm.beta, norm.bias,
                                             usual_attributes(), kMayBeEmpty);
}

Routine prepare_layer(Choice (*choose)(const Inference&), const Signature& signature) {
    plan_for_threads(signature.threads);
    const Primitive primitive(choose(signature.call()), {DNNL_ARG_SRC, DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_DST},
                              signature.threads);
    const auto execute = [primitive](const Operands& operands) {
        const std::array<const void*, 4> addresses{operands.input(0), operands.input(kScaleInput),
                                                   operands.input(kShiftInput), operands.output};
        primitive.run(addresses, operands.scratch, operands.pool);
    };
    return {execute, primitive.scratch_size()};
}

Kernel bind_layer(const KernelEntry& entry, const Node& /*node*/, WeightPacker& /*packer*/) {
    return {{entry.access, kRowMajor}, entry.access, std::bind_front(prepare_layer, entry.choose)};
}

}  // namespace

std::vector<KernelEntry> layer_entries() {
    return {
        {"AveragePool", kChannelsLast, choose_pooling, bind_layer},
        {"GlobalAveragePool", kChannelsLast, choose_pooling, bind_layer},
        {"LayerNormalization", kRowMajor, choose_layer_normalization, bind_layer},
        {"RMSNormalization", kRowMajor, choose_layer_normalization, bind_layer},
        {"GroupNormalization", kChannelsLast, choose_group_normalization, bind_layer},
        {"LRN", kChannelsLast, choose_response_normalization, bind_layer},
    };
}

}  // namespace sardonyx::onednn
