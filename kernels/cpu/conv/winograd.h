#pragma once

#include "core/memory/aligned_memory.h"
#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/winograd_weights.h"

namespace sardonyx::cpu {

/// Whether Winograd's method is faster than the direct form for weights of this shape. With few channels the transforms
/// cost more than they save.
bool suits_winograd(std::span<const int64_t> weights);

/// A float32 convolution of 3x3 with unit strides and one group, by Winograd's method on squares of outputs. A side of
/// 2 takes 4 products for each output in place of 9, and rounds about as the direct form does. A side of 4 takes 2.25,
/// but has four times the weights, and rounds a few times more.
///
/// An output's error follows its own window alone. A square is doubtful, and is convolved directly, if it holds an
/// infinity or NaN or, with a side of 4, if its windows differ much in magnitude.
///
/// With a dilation, the outputs of a square lie that far apart, and the squares interleave. A volume may have any
/// window along its first axis, whose taps count as more channels.
///
/// A thread takes a block of squares from pixels to points to products to pixels. But on a small image with many
/// threads, each would read all the weights for a few squares. They then share out squares, points, and squares again.
///
/// With a side of 2 the weights may be float16, if the processor has `transform_half_filters`.
///
/// The input and the output are channels-last. It has the interface of `Convolution`.
template <int64_t kSide>
class WinogradConvolution {
public:
    static constexpr std::string_view kName = kSide == 2 ? "winograd 2x2" : "winograd 4x4";
    static constexpr bool kMayOverwriteResidual = true;

    WinogradConvolution(const ConvolutionShape& shape, int threads);

    static int64_t packed_size(const Geometry& weights, int64_t /*groups*/) { return Panel::packed_size(weights); }

    static void pack(const Geometry& weights, int64_t /*groups*/, const void* elements, float* packed,
                     ThreadPool& pool) {
        Panel::pack(weights, elements, packed, pool);
    }

    [[nodiscard]] size_t scratch_size() const;

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    using Panel = WinogradPanel<kSide>;
    using Energies = std::array<float, kSide * kSide>;  ///< Each window's sum of squares, by the channels' gains.

    static constexpr int64_t kSpan = Panel::kSpan;
    static constexpr int64_t kPoints = Panel::kPoints;
    static constexpr int64_t kMaxBlockSquares = 54;

    struct Corner {
        int64_t plane;  ///< Among those of all the outputs. An image has one.
        int64_t row;
        int64_t column;
    };

    /// A thread's memory, and the squares whose inputs it holds. Each has a slot there, and the trusted ones come
    /// first.
    struct alignas(kAlignment) Block {
        float* zeros;
        float* inputs;
        float* products;
        float* weights;
        int64_t first_square = -1;
        int64_t squares = 0;
        int64_t trusted = 0;
        std::array<Corner, kMaxBlockSquares> corners;
    };

    [[nodiscard]] int64_t stored_squares() const { return shares_points_ ? squares_ : ceil_divide(squares_, blocks_); }
    [[nodiscard]] int64_t panels() const { return ceil_divide(shape_.filters, kernels_->panel_width); }
    [[nodiscard]] int64_t shared_floats() const;
    void start_block(const GemmOperands& operands, int64_t index, Block& block) const;
    void run_by_blocks(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;
    void run_by_points(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;
    void multiply_points(const GemmOperands& operands, const float* inputs, float* products, ThreadPool& pool) const;

    [[nodiscard]] Corner corner_of(int64_t square) const;
    [[nodiscard]] int64_t output_offset(const Corner& corner) const;
    template <typename Visitor>
    void for_each_patch(const float* input, const Corner& corner, int64_t slot, const Block& block,
                        const Visitor& visit) const;
    void transform_inputs(const GemmOperands& operands, Block& block) const;
    [[nodiscard]] bool is_trusted(const float* input, const Corner& corner, const Energies& energies,
                                  const Block& block) const;
    void multiply_panel(const Panel& panel, const Block& block) const;
    void multiply_half_panel(const Panel& panel, const Block& block) const;
    void convolve_doubtful_squares(const Panel& panel, const Block& block) const;
    void write_outputs(const GemmOperands& operands, int64_t first_filter, const Block& block) const;
    void activate(const GemmOperands& operands, int64_t first_filter, int64_t end_filter, const Block& block) const;

    const VectorKernels* kernels_;
    ConvolutionShape shape_;
    WindowAxis deep_;
    WindowAxis down_;
    WindowAxis across_;
    int64_t channels_;
    int64_t squares_across_;
    int64_t squares_down_;
    int64_t squares_;
    bool shares_points_;
    int64_t blocks_;
    int64_t filter_groups_;
    int64_t row_stride_;
    int64_t input_point_stride_;
    int64_t product_point_stride_;
    int64_t slice_point_stride_;
    int64_t thread_floats_;
    int64_t threads_;
    std::array<int64_t, kMaxBlockSquares> slot_offsets_;
};

extern template class WinogradConvolution<2>;
extern template class WinogradConvolution<4>;

}  // namespace sardonyx::cpu
