#include "kernels/cpu/conv/winograd.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

/// The transforms cost in proportion to channels plus filters, and the saving to channels times filters. With fewer of
/// either, the transforms take what is saved.
constexpr int64_t kMinChannels = 32;

/// The points of a block's inputs should stay in the second-level cache.
template <int64_t kSide>
constexpr int64_t kUsualBlockSquares = kSide == 2 ? 30 : 18;

/// Enough for a fast thread to relieve a slow one. Threads that share a block each transform its input.
constexpr int64_t kWinogradTasksPerThread = 6;

/// One cache line. Strides get one more than they need, so that the points do not fall in the same cache set.
constexpr int64_t kLine = kFloatsPerLine;

/// Float16 filters are transformed this many channels at a time, whose points stay in the second-level cache.
constexpr int64_t kChannelsPerSlice = 64;

/// The rounding errors of a 4x4 square follow its strongest window, and reach all of its outputs. So it is trusted only
/// if that window's sum of squares is at most this many times the weakest's, whose error then grows by the square root.
/// Photographs in a trained ResNet-50 stay below 8.
constexpr float kMostEnergyRatio = 32;

/// Below this, squares that underflow make the energies unreliable.
constexpr float kLeastEnergy = 1e-30F;

/// With fewer squares, a thread takes longer to read a weight than to multiply by it.
constexpr int64_t kLeastSquaresPerThread = 12;

/// Blocks that are many go round by themselves. Fewer become a multiple of the threads, if that leaves them worthwhile.
int64_t count_blocks(int64_t squares, int64_t usual_squares, int64_t most_squares, int64_t threads) {
    const int64_t blocks = squares <= most_squares ? 1 : ceil_divide(squares, usual_squares);
    return squares >= kLeastSquaresPerThread * round_up(blocks, threads) && (blocks > 1 || threads > 2)
               ? round_up(blocks, threads)
               : blocks;
}

bool is_in_input(const WindowAxis& axis, int64_t position) {
    return position >= 0 && position < axis.input_size;
}

/// The first output of a square along one axis. As many squares as the dilation interleave in each stretch.
int64_t square_start(const WindowAxis& axis, int64_t side, int64_t square) {
    return axis.dilation == 1 ? square * side : square / axis.dilation * side * axis.dilation + square % axis.dilation;
}

int64_t square_count(const WindowAxis& axis, int64_t side) {
    const int64_t stretch = side * axis.dilation;
    return axis.output_size / stretch * axis.dilation + std::min(axis.output_size % stretch, axis.dilation);
}

/// How many of `wanted` outputs, a dilation apart from `first` on, the axis has.
int64_t outputs_from(const WindowAxis& axis, int64_t first, int64_t wanted) {
    const bool has_all = first + (wanted - 1) * axis.dilation < axis.output_size;
    return has_all ? wanted : ceil_divide(axis.output_size - first, axis.dilation);
}

}  // namespace

bool suits_winograd(std::span<const int64_t> weights) {
    const size_t rank = weights.size();
    return (rank == 4 || (rank == 5 && weights[2] > 0)) && weights[rank - 2] == 3 && weights[rank - 1] == 3 &&
           std::min(weights[0], weights[1]) >= kMinChannels;
}

template <int64_t kSide>
WinogradConvolution<kSide>::WinogradConvolution(const ConvolutionShape& shape, int threads)
    : kernels_(&vector_kernels()),
      shape_(shape),
      deep_(shape.window.size() == 3 ? shape.window[0] : WindowAxis()),
      down_(shape.window[shape.window.size() - 2]),
      across_(shape.window.back()),
      channels_(deep_.taps * shape.input.shape[1]),
      squares_across_(square_count(across_, kSide)),
      squares_down_(square_count(down_, kSide)),
      squares_(shape.input.shape[0] * deep_.output_size * squares_down_ * squares_across_),
      shares_points_(threads > 2 && squares_ > 0 && squares_ < kLeastSquaresPerThread * threads &&
                     shape.weight_type == ElementType::kFloat32),
      blocks_(shares_points_ ? std::min<int64_t>(squares_, threads)
                             : count_blocks(squares_, kUsualBlockSquares<kSide>, kMaxBlockSquares, threads)),
      filter_groups_(std::min(threads > 1 ? ceil_divide(threads * kWinogradTasksPerThread, blocks_) : 1,
                              ceil_divide(shape.filters, kernels_->panel_width))),
      row_stride_(round_up(channels_, kLine) + kLine),
      input_point_stride_(stored_squares() * row_stride_ + kLine),
      product_point_stride_(round_up(stored_squares() * kernels_->panel_width, 2 * kLine) + kLine),
      slice_point_stride_(shape.weight_type == ElementType::kFloat16 ? kChannelsPerSlice * kernels_->panel_width + kLine
                                                                     : 0),
      thread_floats_(row_stride_ + (shares_points_ ? 0 : kPoints * (input_point_stride_ + product_point_stride_)) +
                     std::max(kPoints * slice_point_stride_, row_stride_ * kernels_->panel_width)),
      threads_(threads) {
    for (int64_t slot = 0; slot < kMaxBlockSquares; ++slot) {
        slot_offsets_[slot] = slot * row_stride_;
    }
}

template <int64_t kSide>
size_t WinogradConvolution<kSide>::scratch_size() const {
    return static_cast<size_t>(threads_) * sizeof(Block) +
           static_cast<size_t>(checked_multiply(threads_, thread_floats_) + shared_floats()) * sizeof(float);
}

template <int64_t kSide>
int64_t WinogradConvolution<kSide>::shared_floats() const {
    return shares_points_ ? kPoints * (input_point_stride_ + panels() * product_point_stride_) : 0;
}

template <int64_t kSide>
void WinogradConvolution<kSide>::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    shares_points_ ? run_by_points(operands, scratch, pool) : run_by_blocks(operands, scratch, pool);
}

template <int64_t kSide>
void WinogradConvolution<kSide>::start_block(const GemmOperands& operands, int64_t index, Block& block) const {
    block.first_square = squares_ * index / blocks_;
    block.squares = squares_ * (index + 1) / blocks_ - block.first_square;
    std::fill_n(block.zeros, channels_, 0.0F);
    transform_inputs(operands, block);
}

/// All blocks have their slots in one array of inputs, and in one of products for each panel.
template <int64_t kSide>
void WinogradConvolution<kSide>::run_by_points(const GemmOperands& operands, std::byte* scratch,
                                               ThreadPool& pool) const {
    auto* const blocks = reinterpret_cast<Block*>(scratch);
    auto* const inputs = reinterpret_cast<float*>(blocks + threads_);
    float* const products = inputs + kPoints * input_point_stride_;
    const auto memory_of = [&](int thread) { return inputs + shared_floats() + thread * thread_floats_; };
    const int64_t block_points = squares_ / blocks_ * kPoints;
    pool.parallel_for(blocks_, block_points * channels_, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            float* const slots = inputs + squares_ * index / blocks_ * row_stride_;
            start_block(operands, index, *new (blocks + index) Block{memory_of(range.thread), slots});
        }
    });
    multiply_points(operands, inputs, products, pool);
    pool.parallel_for(blocks_ * panels(), block_points * kernels_->panel_width, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t filter = task % panels() * kernels_->panel_width;
            Block block = blocks[task / panels()];
            block.products = products + task % panels() * kPoints * product_point_stride_ +
                             block.first_square * kernels_->panel_width;
            block.weights = memory_of(range.thread) + row_stride_;
            if (block.trusted < block.squares) {
                convolve_doubtful_squares(
                    Panel(operands.packed_right, shape_.weight_type, channels_, shape_.filters, filter), block);
            }
            write_outputs(operands, filter, block);
            if (!is_clamp(operands.epilogue.activation)) {
                activate(operands, filter, std::min(filter + kernels_->panel_width, shape_.filters), block);
            }
        }
    });
}

/// The slots of doubtful squares are multiplied too, and their products overwritten later.
template <int64_t kSide>
void WinogradConvolution<kSide>::multiply_points(const GemmOperands& operands, const float* inputs, float* products,
                                                 ThreadPool& pool) const {
    const int64_t matrices = panels() * kPoints;
    const int64_t evening = std::min(threads_ / std::gcd(threads_, matrices), squares_ / kLeastSquaresPerThread);
    const int64_t pieces = std::max({ceil_divide(squares_, kMaxBlockSquares), evening, int64_t{1}});
    const DepthRun run{0, channels_};
    const int64_t cost = (squares_ / pieces + kTileRows) * channels_ * kernels_->panel_width / 16;
    pool.parallel_for(matrices * pieces, cost, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t matrix = task / pieces;
            const int64_t point = matrix % kPoints;
            const int64_t first = squares_ * (task % pieces) / pieces;
            const Panel panel(operands.packed_right, shape_.weight_type, channels_, shape_.filters,
                              matrix / kPoints * kernels_->panel_width);
            const int64_t size = channels_ * panel.width();
            kernels_->multiply_panel(
                {.left = inputs + point * input_point_stride_ + first * row_stride_,
                 .row_offsets = std::span(slot_offsets_).first(squares_ * (task % pieces + 1) / pieces - first),
                 .runs = {&run, 1},
                 .panel = panel.floats(point * size, size).data(),
                 .columns = panel.width(),
                 .upcoming = panel.floats((point + 1) * size, size),
                 .output = products + matrix * product_point_stride_ + first * kernels_->panel_width,
                 .output_stride = kernels_->panel_width});
        }
    });
}

template <int64_t kSide>
void WinogradConvolution<kSide>::run_by_blocks(const GemmOperands& operands, std::byte* scratch,
                                               ThreadPool& pool) const {
    auto* const blocks = reinterpret_cast<Block*>(scratch);
    for (int64_t thread = 0; thread < threads_; ++thread) {
        float* zeros = reinterpret_cast<float*>(blocks + threads_) + thread * thread_floats_;
        float* const products = zeros + row_stride_ + kPoints * input_point_stride_;
        new (blocks + thread) Block{zeros, zeros + row_stride_, products, products + kPoints * product_point_stride_};
    }
    // A multiply-add for each point, channel and filter, at 16 a cycle.
    const int64_t cost = squares_ / blocks_ * channels_ * shape_.filters * kPoints / 16 / filter_groups_;
    pool.parallel_for(squares_ > 0 ? blocks_ * filter_groups_ : 0, cost, [&](WorkRange range) {
        Block& block = blocks[range.thread];
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t index = task / filter_groups_;
            const int64_t group = task % filter_groups_;
            if (squares_ * index / blocks_ != block.first_square) {
                start_block(operands, index, block);
            }
            const int64_t first_filter = panels() * group / filter_groups_ * kernels_->panel_width;
            const int64_t end_filter =
                std::min(panels() * (group + 1) / filter_groups_ * kernels_->panel_width, shape_.filters);
            for (int64_t filter = first_filter; filter < end_filter; filter += kernels_->panel_width) {
                const Panel panel(operands.packed_right, shape_.weight_type, channels_, shape_.filters, filter);
                if (block.trusted > 0 && shape_.weight_type == ElementType::kFloat16) {
                    multiply_half_panel(panel, block);
                } else if (block.trusted > 0) {
                    multiply_panel(panel, block);
                }
                if (block.trusted < block.squares) {
                    convolve_doubtful_squares(panel, block);
                }
                write_outputs(operands, filter, block);
                checkpoint(block.squares * channels_ * kPoints * 2);
            }
            if (!is_clamp(operands.epilogue.activation)) {
                activate(operands, first_filter, end_filter, block);
            }
        }
    });
}

template <int64_t kSide>
typename WinogradConvolution<kSide>::Corner WinogradConvolution<kSide>::corner_of(int64_t square) const {
    const int64_t line = square / squares_across_;
    return {.plane = line / squares_down_,
            .row = square_start(down_, kSide, line % squares_down_),
            .column = square_start(across_, kSide, square % squares_across_)};
}

/// `visit` gets the pixels under the square for each tap along a volume's first axis, with a place in the slot.
template <int64_t kSide>
template <typename Visitor>
void WinogradConvolution<kSide>::for_each_patch(const float* input, const Corner& corner, int64_t slot,
                                                const Block& block, const Visitor& visit) const {
    const Strides& strides = shape_.input.strides;
    const int64_t row_step = strides[strides.size() - 2];
    const int64_t column_step = strides.back();
    WinogradPatch patch{.channels = shape_.input.shape[1], .point_stride = input_point_stride_};
    for (int64_t tap = 0; tap < deep_.taps; ++tap) {
        const int64_t layer = deep_.position(corner.plane % deep_.output_size, tap);
        const int64_t first = corner.plane / deep_.output_size * strides[0] + layer * strides[2];
        for (int64_t index = 0; index < kPoints; ++index) {
            const int64_t row = down_.position(corner.row, index / kSpan);
            const int64_t column = across_.position(corner.column, index % kSpan);
            const bool is_inside = is_in_input(deep_, layer) && is_in_input(down_, row) && is_in_input(across_, column);
            patch.pixels[index] = is_inside ? input + first + row * row_step + column * column_step : block.zeros;
        }
        patch.points = block.inputs + slot * row_stride_ + tap * patch.channels;
        visit(patch);
    }
}

template <int64_t kSide>
void WinogradConvolution<kSide>::transform_inputs(const GemmOperands& operands, Block& block) const {
    const float* const input = operands.left;
    const float* const gains = Panel::channel_gains(operands.packed_right, channels_, shape_.filters);
    block.trusted = 0;
    int64_t first_doubtful = block.squares;
    for (int64_t square = block.first_square; square < block.first_square + block.squares; ++square) {
        const Corner corner = corner_of(square);
        Energies energies{};
        int64_t first_channel = 0;
        for_each_patch(input, corner, block.trusted, block, [&](const WinogradPatch& patch) {
            kernels_->transform_patch(patch, kSide);
            kernels_->add_window_energies(patch, kSide, kSide == 4 ? gains + first_channel : nullptr, energies.data());
            first_channel += patch.channels;
        });
        if (is_trusted(input, corner, energies, block)) {
            block.corners[block.trusted++] = corner;
            continue;
        }
        block.corners[--first_doubtful] = corner;
        for_each_patch(input, corner, first_doubtful, block, [](const WinogradPatch& patch) {
            for (int64_t index = 0; index < kPoints; ++index) {
                std::copy_n(patch.pixels[index], patch.channels, patch.points + index * patch.point_stride);
            }
        });
    }
}

template <int64_t kSide>
bool WinogradConvolution<kSide>::is_trusted(const float* input, const Corner& corner, const Energies& energies,
                                            const Block& block) const {
    const Extremes extremes = kernels_->find_extremes(energies.data(), std::ssize(energies));
    const float strongest = extremes.highest;
    // The transforms would turn an infinity into NaN, and might overflow where the direct sum does not.
    if (!std::isfinite(strongest)) {
        return false;
    }
    if (kSide == 2) {
        return true;  // Each of its outputs is made of points that its own window decides.
    }
    const int64_t rows = outputs_from(down_, corner.row, kSide);
    const int64_t columns = outputs_from(across_, corner.column, kSide);
    const bool is_whole = rows == kSide && columns == kSide;
    float weakest = is_whole ? extremes.lowest : strongest;
    for (int64_t row = 0; row < rows && !is_whole; ++row) {
        weakest = std::min(weakest, std::ranges::min(std::span(energies).subspan(row * kSide, columns)));
    }
    if (strongest > 0) {
        return weakest >= kLeastEnergy && strongest / kMostEnergyRatio <= weakest;
    }
    bool is_blank = true;
    for_each_patch(input, corner, 0, block, [&](const WinogradPatch& patch) {
        for (int64_t index = 0; index < kPoints && is_blank; ++index) {
            const auto [lowest, highest] = kernels_->find_extremes(patch.pixels[index], patch.channels);
            is_blank = lowest == 0 && highest == 0;
        }
    });
    return is_blank;
}

template <int64_t kSide>
void WinogradConvolution<kSide>::multiply_panel(const Panel& panel, const Block& block) const {
    const DepthRun run{0, channels_};
    PanelProduct product{.row_offsets = std::span(slot_offsets_).first(block.trusted),
                         .runs = {&run, 1},
                         .columns = panel.width(),
                         .output_stride = kernels_->panel_width};
    const int64_t size = channels_ * panel.width();
    for (int64_t point = 0; point < kPoints; ++point) {
        product.left = block.inputs + point * input_point_stride_;
        product.panel = panel.floats(point * size, size).data();
        product.upcoming = panel.floats((point + 1) * size, size);
        product.output = block.products + point * product_point_stride_;
        kernels_->multiply_panel(product);
    }
}

template <int64_t kSide>
void WinogradConvolution<kSide>::multiply_half_panel(const Panel& panel, const Block& block) const {
    const int64_t channel_floats = Panel::kTaps * panel.width() / 2;
    const int64_t fetched_per_point = kChannelsPerSlice * channel_floats / kPoints;
    for (int64_t first = 0; first < channels_; first += kChannelsPerSlice) {
        const DepthRun run{first, std::min(kChannelsPerSlice, channels_ - first)};
        const float* const taps = panel.floats(first * channel_floats, run.length * channel_floats).data();
        kernels_->transform_half_filters(taps, run.length, panel.width(), block.weights, slice_point_stride_);
        PanelProduct product{.row_offsets = std::span(slot_offsets_).first(block.trusted),
                             .runs = {&run, 1},
                             .columns = panel.width(),
                             .addend_stride = kernels_->panel_width,
                             .output_stride = kernels_->panel_width};
        const int64_t next_slice = (first + run.length) * channel_floats;
        for (int64_t point = 0; point < kPoints; ++point) {
            product.left = block.inputs + point * input_point_stride_;
            product.panel = block.weights + point * slice_point_stride_;
            product.upcoming = panel.floats(next_slice + point * fetched_per_point, fetched_per_point);
            product.output = block.products + point * product_point_stride_;
            product.addend = first > 0 ? product.output : nullptr;
            kernels_->multiply_panel(product);
        }
    }
}

/// Their slots hold pixels in place of points, and get the sums of their outputs, row by row, in place of products.
template <int64_t kSide>
void WinogradConvolution<kSide>::convolve_doubtful_squares(const Panel& panel, const Block& block) const {
    std::array<int64_t, kSide * kSide> windows;
    for (int64_t output = 0; output < kSide * kSide; ++output) {
        windows[output] = (output / kSide * kSpan + output % kSide) * input_point_stride_;
    }
    for (int64_t tap = 0; tap < Panel::kTaps; ++tap) {
        panel.read_tap(tap, block.weights);
        const DepthRun run{(tap / 3 * kSpan + tap % 3) * input_point_stride_, channels_};
        for (int64_t slot = block.trusted; slot < block.squares; ++slot) {
            float* const sums = block.products + slot * kernels_->panel_width;
            kernels_->multiply_panel({.left = block.inputs + slot * row_stride_,
                                      .row_offsets = windows,
                                      .runs = {&run, 1},
                                      .panel = block.weights,
                                      .columns = panel.width(),
                                      .addend = tap > 0 ? sums : nullptr,
                                      .addend_stride = product_point_stride_,
                                      .output = sums,
                                      .output_stride = product_point_stride_});
        }
    }
}

template <int64_t kSide>
void WinogradConvolution<kSide>::write_outputs(const GemmOperands& operands, int64_t first_filter,
                                               const Block& block) const {
    const Epilogue& epilogue = operands.epilogue;
    WinogradSquare square{.point_stride = product_point_stride_,
                          .filters = std::min(kernels_->panel_width, shape_.filters - first_filter),
                          .bias = epilogue.bias != nullptr ? epilogue.bias + first_filter : nullptr,
                          .activation = epilogue.activation,
                          .row_stride = down_.dilation * across_.output_size * shape_.filters,
                          .pixel_stride = across_.dilation * shape_.filters};
    for (int64_t slot = 0; slot < block.squares; ++slot) {
        const Corner& corner = block.corners[slot];
        const int64_t offset = output_offset(corner) + first_filter;
        square.points = block.products + slot * kernels_->panel_width;
        square.holds_sums = slot >= block.trusted;
        square.residual = epilogue.residual != nullptr ? epilogue.residual + offset : nullptr;
        square.output = operands.output + offset;
        square.rows = outputs_from(down_, corner.row, kSide);
        square.columns = outputs_from(across_, corner.column, kSide);
        kernels_->finish_square(square, kSide);
    }
}

template <int64_t kSide>
int64_t WinogradConvolution<kSide>::output_offset(const Corner& corner) const {
    const int64_t line = corner.plane * down_.output_size + corner.row;
    return (line * across_.output_size + corner.column) * shape_.filters;
}

/// The squares that lie side by side go together, because long functions are quicker on many vectors.
template <int64_t kSide>
void WinogradConvolution<kSide>::activate(const GemmOperands& operands, int64_t first_filter, int64_t end_filter,
                                          const Block& block) const {
    const int64_t row_stride = down_.dilation * across_.output_size * shape_.filters;
    for (int64_t done = 0; done < block.squares;) {
        const Corner corner = corner_of(block.first_square + done);
        const int64_t squares =
            across_.dilation == 1 ? std::min(block.squares - done, squares_across_ - corner.column / kSide) : 1;
        for (int64_t row = 0; row < outputs_from(down_, corner.row, kSide); ++row) {
            float* const pixels = operands.output + output_offset(corner) + row * row_stride + first_filter;
            kernels_->apply_unary_to_rows(operands.epilogue.activation, pixels, pixels,
                                          outputs_from(across_, corner.column, squares * kSide),
                                          end_filter - first_filter, across_.dilation * shape_.filters);
        }
        done += squares;
    }
}

template class WinogradConvolution<2>;
template class WinogradConvolution<4>;

}  // namespace sardonyx::cpu
