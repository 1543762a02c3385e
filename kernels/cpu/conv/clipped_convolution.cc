#include "kernels/cpu/conv/clipped_convolution.h"

#include <algorithm>

namespace sardonyx::cpu {
namespace {

/// Consecutive outputs along one axis whose windows have the same taps inside the input.
struct Stretch {
    int64_t first_output;
    int64_t outputs;
    WindowAxis::Taps taps;
};

/// It stops early at a stretch that has no taps.
std::vector<Stretch> stretches_of(const WindowAxis& axis) {
    std::vector<Stretch> stretches;
    for (int64_t first = 0; first < axis.output_size;) {
        const WindowAxis::Taps taps = axis.taps_inside_input(first);
        // The stretch ends when another tap enters the input, or its last one leaves.
        int64_t outputs = axis.output_size - first;
        if (taps.count() > 0) {
            outputs =
                std::min(outputs, ceil_divide(axis.input_size - axis.position(first, taps.last - 1), axis.stride));
            if (taps.first > 0) {
                outputs = std::min(outputs, ceil_divide(-axis.position(first, taps.first - 1), axis.stride));
            }
        }
        stretches.push_back({first, outputs, taps});
        first += outputs;
    }
    return stretches;
}

/// Every choice of one stretch for each axis.
std::vector<std::vector<Stretch>> boxes_of(const Window& window) {
    std::vector<std::vector<Stretch>> boxes(1);
    for (const WindowAxis& axis : window) {
        const std::vector<Stretch> stretches = stretches_of(axis);
        std::vector<std::vector<Stretch>> longer;
        for (const std::vector<Stretch>& box : boxes) {
            for (const Stretch& stretch : stretches) {
                longer.push_back(box);
                longer.back().push_back(stretch);
            }
        }
        boxes = std::move(longer);
    }
    return boxes;
}

/// The unpadded convolution of a box with one row of taps, and where those begin in the input and in the weights.
struct TapRow {
    ConvolutionShape shape;
    int64_t input_offset = 0;
    int64_t first_tap = 0;
};

std::vector<TapRow> tap_rows_of(const ConvolutionShape& whole, const std::vector<Stretch>& box) {
    std::vector<TapRow> rows{{whole}};
    for (size_t index = 0; index < box.size(); ++index) {
        const WindowAxis& axis = whole.window[index];
        const auto& [first_output, outputs, taps] = box[index];
        WindowAxis clipped{.output_size = outputs,
                           .taps = index + 1 == box.size() ? taps.count() : 1,
                           .stride = axis.stride,
                           .dilation = axis.dilation};
        clipped.input_size = (outputs - 1) * axis.stride + clipped.extent();

        std::vector<TapRow> narrower;
        for (const TapRow& row : rows) {
            for (int64_t tap = taps.first; tap < taps.last; tap += clipped.taps) {
                TapRow& added = narrower.emplace_back(row);
                added.shape.window[index] = clipped;
                added.shape.input.shape[index + 2] = clipped.input_size;
                added.input_offset += axis.position(first_output, tap) * whole.input.strides[index + 2];
                added.first_tap = row.first_tap * axis.taps + tap;
            }
        }
        rows = std::move(narrower);
    }
    return rows;
}

}  // namespace

bool ClippedConvolution::takes(const ConvolutionShape& shape) {
    // A row of taps must begin on a whole float of the packed weights.
    const bool has_even_channels = shape.input.shape[1] / shape.groups % 2 == 0;
    const bool fits_weights =
        shape.weight_type == ElementType::kFloat32 || (shape.weight_type == ElementType::kFloat16 && has_even_channels);
    const auto always_reaches = [](const WindowAxis& axis) {
        return axis.output_size > 0 && stretches_of(axis).back().taps.count() > 0;
    };
    return fits_weights && shape.input.strides[1] == 1 && std::ranges::all_of(shape.window, always_reaches);
}

bool ClippedConvolution::suits(const ConvolutionShape& shape) {
    // With fewer channels a box's products are too short to make up for starting it.
    constexpr int64_t kLeastChannels = 32;
    // Taps, summed over all boxes. It bounds their number.
    constexpr double kMostWeightReads = 400;
    // Leaving out the taps in the padding must save a quarter of the work, as it does with wide dilations.
    constexpr double kGreatestShare = 0.75;

    const int64_t channels = std::min(shape.input.shape[1], shape.filters) / shape.groups;
    if (!shape.is_padded() || channels < kLeastChannels || !takes(shape)) {
        return false;
    }
    // Reading a tap's weights takes about as long as multiplying a tile of rows by them. The batch is left out, so that
    // an image's result does not depend on it.
    double products = 1;
    double weight_reads = 1;
    double all_outputs = 1;
    for (const WindowAxis& axis : shape.window) {
        double axis_products = 0;
        double axis_reads = 0;
        for (const Stretch& stretch : stretches_of(axis)) {
            axis_products += static_cast<double>(stretch.taps.count()) * static_cast<double>(stretch.outputs);
            axis_reads += static_cast<double>(stretch.taps.count());
        }
        products *= axis_products;
        weight_reads *= axis_reads;
        all_outputs *= static_cast<double>(axis.output_size);
    }
    const double unclipped = (all_outputs + kTileRows) * static_cast<double>(shape.tap_count());
    return weight_reads <= kMostWeightReads && products + weight_reads * kTileRows <= kGreatestShare * unclipped;
}

ClippedConvolution::ClippedConvolution(const ConvolutionShape& shape, int threads) {
    const Layout layout = Layout::channels_last(shape.input.rank());
    const Geometry output = Geometry::dense(shape.input.type, shape.output_shape(), layout);
    for (const std::vector<Stretch>& stretches : boxes_of(shape.window)) {
        Geometry part = output;
        int64_t output_offset = 0;
        for (size_t index = 0; index < stretches.size(); ++index) {
            part.shape[index + 2] = stretches[index].outputs;
            output_offset += stretches[index].first_output * output.strides[index + 2];
        }
        const Geometry sums = Geometry::dense(part.type, part.shape, layout);
        sums_size_ = std::max(sums_size_, aligned_size(sums.byte_size()));
        Box box{output_offset, StridedCopy(part, sums), StridedCopy(sums, part)};
        for (const TapRow& row : tap_rows_of(shape, stretches)) {
            box.passes.push_back(
                {row.input_offset, Convolution(row.shape, threads, {row.first_tap, shape.tap_count()})});
            pass_scratch_size_ = std::max(pass_scratch_size_, box.passes.back().convolution.scratch_size());
        }
        boxes_.push_back(std::move(box));
    }
}

void ClippedConvolution::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    auto* const sums = reinterpret_cast<float*>(scratch);
    const Epilogue& whole = operands.epilogue;
    for (const Box& box : boxes_) {
        if (whole.residual != nullptr) {
            box.fetch_residual.run(whole.residual + box.output_offset, sums, pool);
        }
        for (const Pass& pass : box.passes) {
            const bool is_first = &pass == &box.passes.front();
            const Epilogue epilogue{.bias = is_first ? whole.bias : nullptr,
                                    .residual = is_first && whole.residual == nullptr ? nullptr : sums,
                                    .activation = &pass == &box.passes.back() ? whole.activation : UnaryFunction()};
            pass.convolution.run({operands.left + pass.input_offset, operands.packed_right, sums, epilogue},
                                 scratch + sums_size_, pool);
        }
        box.store.run(sums, operands.output + box.output_offset, pool);
    }
}

}  // namespace sardonyx::cpu
