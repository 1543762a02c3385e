#include "kernels/cpu/quantized/byte_convolution.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/memory/aligned_memory.h"
#include "core/platform/amx.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "kernels/common/strided.h"

namespace sardonyx::cpu {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// A last quad that the channels do not fill reads on into the next pixel, or past the end of the input.
bool needs_copy(const ConvolutionShape& shape) {
    return shape.is_padded() || !shape.input.is_dense(Layout::channels_last(shape.input.rank())) ||
           shape.input.shape[1] / shape.groups % kQuad != 0;
}

/// A thread's rows as AMX reads them, in scratch memory. It notes which they are, because the next block often has the
/// same.
class GatheredRows {
public:
    static int64_t size_for(int64_t rows, int64_t depth) {
        return int64_t{kAlignment} + ceil_divide(rows, kAmxSide) * ceil_divide(depth, kAmxRowSize) * kAmxTileSize;
    }

    explicit GatheredRows(std::byte* memory)
        : held_(reinterpret_cast<int64_t*>(memory)), tiles_(reinterpret_cast<std::uint8_t*>(memory) + kAlignment) {}

    void forget() const { *held_ = -1; }

    /// `rows` is a number that stands for the product's rows.
    [[nodiscard]] const std::uint8_t* tiles_of(const BytePanelProduct& product, int64_t rows) const {
        if (std::exchange(*held_, rows) != rows) {
            integer_kernels().gather_amx_tiles(product, tiles_);
        }
        return tiles_;
    }

private:
    int64_t* held_;
    std::uint8_t* tiles_;
};

/// A small product would fill its tiles mostly with padding, and not repay the gathering of its rows.
bool suits_amx(int64_t rows, int64_t steps, int64_t columns) {
    return rows >= kAmxSide / 2 && steps >= kAmxSide / 2 && columns > kAmxSide && can_multiply_tiles();
}

ByteCoding input_coding(ElementType type, std::uint8_t zero_point) {
    const bool is_signed = type == ElementType::kInt8;
    return {.unsigned_zero_point = is_signed ? zero_point ^ 0x80 : zero_point, .is_signed = is_signed};
}

/// For the outputs from `offset` on, the first of which is in `column`.
SumConversion conversion_at(const ByteOperands& operands, int64_t offset, int64_t column, int64_t row_stride) {
    const Epilogue& epilogue = operands.epilogue;
    const UnaryFunction& activation = epilogue.activation;
    const bool has_bounds = activation.kind == UnaryKind::kClamp;
    const float floor = activation.kind == UnaryKind::kRelu ? 0 : -kInfinity;
    return {.type = operands.output_type,
            .scales = operands.scales + column * operands.scale_step,
            .scale_step = operands.scale_step,
            .bias = epilogue.bias != nullptr ? epilogue.bias + column : nullptr,
            .residual = epilogue.residual != nullptr ? epilogue.residual + offset : nullptr,
            .low = has_bounds ? activation.alpha : floor,
            .high = has_bounds ? activation.beta : kInfinity,
            .coding = operands.output_coding,
            .output = static_cast<std::byte*>(operands.output) + offset * element_size(operands.output_type),
            .row_stride = row_stride};
}

/// Applies what the conversion has left of the epilogue.
void finish_outputs(const ByteOperands& operands, int64_t offset, int64_t count) {
    if (operands.output_type == ElementType::kFloat32) {
        Epilogue rest = operands.epilogue;
        rest.activation = is_clamp(rest.activation) ? UnaryFunction() : rest.activation;
        rest.activate_and_gate(static_cast<float*>(operands.output), offset, count);
    }
}

}  // namespace

ByteConvolution::ByteConvolution(const ConvolutionShape& shape, const ByteWeights& weights, int threads)
    : weights_(weights), source_(shape.input) {
    if (needs_copy(shape)) {
        source_ = Geometry::dense(source_.type, shape.padded_shape(), Layout::channels_last(source_.rank()));
        padding_ = padding_into(shape, source_);
    }
    const ByteWeights::Format& format = weights.format();
    const Gemm::Dimensions windows = as_product(shape, source_);
    rows_ = coalesced(windows.rows);
    const int64_t code_size = weights.left_code_size();
    for (int64_t& stride : rows_.strides) {
        stride *= code_size;
    }
    std::vector<int64_t> step_offsets;
    step_offsets.reserve(format.taps * ceil_divide(format.channels * code_size, kQuad));
    for (int64_t tap = 0; tap < format.taps; ++tap) {
        const DepthRun& run = windows.runs[tap * std::ssize(windows.runs) / format.taps];
        for (int64_t offset = 0; offset < format.channels * code_size; offset += kQuad) {
            step_offsets.push_back(run.offset * code_size + offset);
        }
    }
    step_offsets_ = std::make_shared<const std::vector<int64_t>>(std::move(step_offsets));
    cut_into_blocks(threads);
}

ByteConvolution ByteConvolution::with_rows(int64_t rows, int threads) const {
    ByteConvolution product = *this;
    product.source_.shape[0] = rows;
    product.rows_.shape[0] = rows;
    product.rows_.strides[0] = source_.shape[1] * weights_.left_code_size();
    if (padding_) {
        product.padding_ = Assembly::padding(product.source_, product.source_, Shape(2), PadMode::kConstant);
    }
    product.cut_into_blocks(threads);
    return product;
}

void ByteConvolution::cut_into_blocks(int threads) {
    const IntegerKernels& kernels = integer_kernels();
    const ByteWeights::Format& format = weights_.format();
    const int64_t depth = std::ssize(*step_offsets_) * kQuad;
    const bool uses_amx = suits_amx(rows_.element_count(), std::ssize(*step_offsets_), format.columns);
    blocks_ = OutputBlocks({.rows = rows_.element_count(),
                            .depth = depth,
                            .columns = format.columns,
                            .count = format.groups,
                            .tile_rows = uses_amx ? kAmxSide : kernels.tile_rows,
                            .panel_width = kernels.panel_width,
                            .row_size = depth},
                           threads);
    threads_ = threads;
    tiles_size_ = uses_amx && blocks_.size() > 0 ? GatheredRows::size_for(blocks_[0].rows, depth) : 0;
}

size_t ByteConvolution::padded_size() const {
    return padding_ ? aligned_size(source_.byte_size() + kQuad) : 0;
}

bool ByteConvolution::recodes() const {
    return weights_.left_code_size() > 1 || source_.type == ElementType::kInt8;
}

size_t ByteConvolution::scratch_size() const {
    return threads_ * tiles_size_ + padded_size() +
           (recodes() ? source_.byte_size() * weights_.left_code_size() + kQuad : 0);
}

const std::uint8_t* ByteConvolution::prepare_source(const ByteOperands& operands, std::byte* scratch,
                                                    ThreadPool& pool) const {
    const std::uint8_t* source = operands.input;
    if (padding_) {
        padding_->run(std::array<const void*, 2>{operands.input, &operands.zero_point}, scratch, pool);
        source = reinterpret_cast<const std::uint8_t*>(scratch);
    }
    if (!recodes()) {
        return source;
    }
    std::byte* const recoded = scratch + padded_size();
    constexpr int64_t kPart = 1024;
    const int64_t count = source_.element_count();
    pool.parallel_for(ceil_divide(count, kPart), kPart / 4, [&](WorkRange parts) {
        const int64_t first = parts.begin * kPart;
        const std::span codes(source + first, source + std::min(parts.end * kPart, count));
        if (weights_.left_code_size() > 1) {
            integer_kernels().widen_bytes(codes.data(), source_.type == ElementType::kInt8,
                                          reinterpret_cast<std::int16_t*>(recoded) + first, std::ssize(codes));
        } else {
            std::ranges::transform(codes, recoded + first,
                                   [](std::uint8_t code) { return static_cast<std::byte>(code ^ 0x80); });
        }
    });
    return reinterpret_cast<const std::uint8_t*>(recoded);
}

void ByteConvolution::run(const ByteOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const std::uint8_t* const source = prepare_source(operands, scratch + threads_ * tiles_size_, pool);
    const ByteWeights::Format& format = weights_.format();
    for (int64_t offset = 0; offset < threads_ * tiles_size_; offset += tiles_size_) {
        GatheredRows(scratch + offset).forget();
    }
    const int64_t blocks = blocks_.size();
    const int64_t strips = (rows_.element_count() + 4) * format.strips_per_group();
    // A cycle for each step of a strip, and about 4 to finish it.
    const int64_t cost = strips * (std::ssize(*step_offsets_) + 4) / std::max<int64_t>(blocks, 1);
    pool.parallel_for(format.groups * blocks, cost, [&](WorkRange range) {
        const auto registers = tiles_size_ > 0 ? std::make_optional<AmxRegisters>() : std::nullopt;
        for (int64_t index = range.begin; index < range.end; ++index) {
            run_block(operands, source, index / blocks, blocks_[index % blocks], scratch + range.thread * tiles_size_);
        }
    });
}

void ByteConvolution::run_block(const ByteOperands& operands, const std::uint8_t* source, int64_t group,
                                const OutputBlocks::Block& block, std::byte* share) const {
    const IntegerKernels& kernels = integer_kernels();
    const ByteWeights::Format& format = weights_.format();
    std::array<int64_t, OutputBlocks::kMaxRows> row_offsets;
    Cursor cursor(rows_, block.first_row);
    for (int64_t row = 0; row < block.rows; ++row, cursor.advance()) {
        row_offsets[row] = cursor.offset();
    }
    std::array<std::int32_t, OutputBlocks::kMaxRows> row_totals;
    BytePanelProduct product{.left = source + group * format.channels * weights_.left_code_size(),
                             .row_offsets = {row_offsets.data(), static_cast<size_t>(block.rows)},
                             .step_offsets = *step_offsets_,
                             .left_zero_point = input_coding(source_.type, operands.zero_point).unsigned_zero_point,
                             .row_totals = row_totals.data()};
    if (weights_.has_zero_points()) {
        weights_.select_ones(product);
        kernels.multiply_bytes(product, {.type = ElementType::kInt32, .output = row_totals.data(), .row_stride = 1});
    }
    const std::uint8_t* const tiles =
        tiles_size_ > 0 ? GatheredRows(share).tiles_of(product, block.first_row * format.groups + group) : nullptr;
    const int64_t stride = format.groups * format.columns;
    const int64_t first = group * format.columns;
    for (int64_t column = block.first_column; column < block.end_column; column += kernels.panel_width) {
        weights_.select_panel(group, column, product);
        const SumConversion conversion =
            conversion_at(operands, block.first_row * stride + first + column, first + column, stride);
        if (tiles != nullptr) {
            kernels.multiply_amx_tiles(product, tiles, conversion);
        } else {
            kernels.multiply_bytes(product, conversion);
        }
    }
    for (int64_t row = block.first_row; row < block.first_row + block.rows; ++row) {
        finish_outputs(operands, row * stride + first + block.first_column, block.end_column - block.first_column);
    }
}

int64_t DepthwiseByteConvolution::packed_size(const Geometry& filters) {
    return filters.element_count() + integer_kernels().lanes;
}

void DepthwiseByteConvolution::pack(const Geometry& filters, const void* elements, std::span<const int64_t> zero_points,
                                    std::int16_t* packed) {
    const int64_t channels = filters.shape[0];
    const int64_t taps = element_count(filters.shape.from(1));
    for (int64_t index = 0; index < channels * taps; ++index) {
        const std::uint8_t byte = static_cast<const std::uint8_t*>(elements)[index];
        const int64_t code = filters.type == ElementType::kInt8 ? (byte ^ 0x80) - 0x80 : byte;
        packed[index % taps * channels + index / taps] = static_cast<std::int16_t>(code - zero_points[index / taps]);
    }
}

DepthwiseByteConvolution::DepthwiseByteConvolution(const ConvolutionShape& shape, const std::int16_t* weights,
                                                   int threads)
    : walk_(shape.input, shape.window, threads), type_(shape.input.type), weights_(weights) {
    if (SlidingWalk::suits(shape.window)) {
        sliding_.emplace(shape.input, shape.window);
    }
}

void DepthwiseByteConvolution::run(const ByteOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const IntegerKernels& kernels = integer_kernels();
    const ByteCoding coding = input_coding(type_, operands.zero_point);
    const int64_t channels = walk_.channels();
    if (sliding_) {
        std::fill_n(scratch, channels, static_cast<std::byte>(operands.zero_point));
        sliding_->run(operands.input, scratch, pool, [&](const SlidingBlock& block, int64_t offset) {
            kernels.slide_bytes(block, coding, weights_, conversion_at(operands, offset, 0, channels));
            finish_outputs(operands, offset, kSlidingPixels * channels);
        });
        return;
    }
    walk_.run(scratch, pool, [&](const WindowWalk::Span& span) {
        kernels.convolve_bytes({.input = operands.input + span.input_offset,
                                .coding = coding,
                                .input_step = walk_.input_step(),
                                .pixels = span.pixels,
                                .channels = channels,
                                .taps = span.taps,
                                .weights = weights_},
                               conversion_at(operands, span.output_offset, 0, channels));
        finish_outputs(operands, span.output_offset, span.pixels * channels);
    });
}

}  // namespace sardonyx::cpu
