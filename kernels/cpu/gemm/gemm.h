#pragma once

#include <memory>
#include <vector>

#include "core/function_ref.h"
#include "core/memory/counted_vector.h"
#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/cpu/gemm/output_blocks.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {

/// What is done to a product before it is stored: activation(product + bias + residual) * gate.
struct Epilogue {
    const float* bias = nullptr;      ///< One element for each column.
    const float* residual = nullptr;  ///< It lies like the output, and may be the output.
    UnaryFunction activation;
    const float* gate = nullptr;  ///< It lies like the output. Only matrix products take one.

    /// The last two steps, for some consecutive outputs.
    void activate_and_gate(float* output, int64_t first, int64_t count) const;

    /// All the steps after the bias, for outputs that have not overwritten the residual.
    void finish_after_bias(float* output, int64_t first, int64_t count) const;
};

/// A part of a left operand that exists nowhere, and must be written to `rows`, one after another without gaps.
struct LeftBlock {
    int64_t first_row;
    int64_t row_count;
    int64_t first_step;  ///< Along the depth.
    int64_t length;
    float* rows;
};

using LeftMaker = FunctionRef<void(const LeftBlock&)>;

struct GemmOperands {
    const float* left;
    const float* packed_right;
    float* output;
    Epilogue epilogue;
    const LeftMaker* make_left = nullptr;  ///< In place of `left`, for a product with `makes_left`.
};

/// Float32 products of one shape, cut into blocks that fit the caches and into tasks for the threads. Matrix products
/// and convolutions both come here, and differ only in where the rows on the left lie.
///
/// The cuts along the depth depend on the depth alone, so results do not depend on the number of threads.
class Gemm {
public:
    struct Dimensions {
        Geometry rows;               ///< The offset of each row of the left operand.
        std::vector<DepthRun> runs;  ///< The offsets of a row's elements.
        int64_t columns;
        int64_t output_stride;
        int64_t count = 1;         ///< How many such products one run computes.
        bool has_scratch = false;  ///< Whether a run will be given memory in which to pack the left operand.

        /// With scratch memory it may be float16, whose panels are widened as they are needed, or bfloat16, to which
        /// the left operand is then rounded too.
        ElementType weight_type = ElementType::kFloat32;

        /// The packed right operand may have rows before and after those that are multiplied.
        int64_t skipped_depth_before = 0;
        int64_t skipped_depth_after = 0;

        bool makes_left = false;  ///< It needs scratch memory and float32 weights.
    };

    Gemm(const Dimensions& dimensions, int threads);

    /// The same product for other rows on the left. It shares the cuts along the depth, and so allocates nothing.
    [[nodiscard]] Gemm with_rows(const Geometry& rows, int threads) const;

    [[nodiscard]] size_t scratch_size() const;

    /// `operands` is asked for those of each of the products.
    void run(FunctionRef<GemmOperands(int64_t)> operands, ThreadPool& pool, std::byte* scratch = nullptr) const;

    /// One product without scratch memory, on the calling thread.
    void run_alone(const GemmOperands& operands) const;

private:
    /// Long rows that lie far apart crowd a few sets of the caches. If many panels will read them, it pays to copy
    /// them first, with the rows of each tile interleaved so that they are one stream.
    enum class LeftPacking : std::uint8_t {
        kNone,
        kByTask,  ///< Each task packs its own rows, one block of the depth at a time.
        kShared,  ///< The tasks share out columns, so all rows are packed once before them.
    };

    struct DepthBlock {
        std::vector<DepthRun> runs;
        int64_t start = 0;
        int64_t length = 0;
    };

    /// A thread's part of the scratch memory.
    struct Workspace {
        float* packed_left = nullptr;
        float* widened_panel = nullptr;
    };

    void cut_depth(const std::vector<DepthRun>& runs);
    void cut_rows(const Geometry& rows, int threads);
    [[nodiscard]] LeftPacking choose_packing() const;
    [[nodiscard]] int64_t packed_left_floats() const;
    [[nodiscard]] bool is_paired() const { return weight_type_ == ElementType::kBFloat16; }

    /// The rows, and the floats of each, that a part of the left operand takes once packed.
    [[nodiscard]] int64_t padded_rows(int64_t rows) const;
    [[nodiscard]] int64_t packed_length(int64_t elements) const;

    [[nodiscard]] int64_t panel_width_at(int64_t column) const;
    [[nodiscard]] std::span<const float> panel(const float* packed, int64_t column, const DepthBlock& block) const;
    void pack_left(const GemmOperands& operands, int64_t first_row, int64_t rows, const DepthBlock& block,
                   float* packed) const;
    void pack_left_for_amx(const float* left, int64_t first_row, int64_t rows, const DepthBlock& block,
                           float* packed) const;
    [[nodiscard]] int64_t shared_rows_offset(int64_t padded_row, const DepthBlock& block) const;
    void pack_all_rows(const GemmOperands& operands, float* packed, ThreadPool& pool) const;

    /// Where a task finds its packed rows for one block of the depth. It packs them unless they are shared.
    const float* packed_rows(const GemmOperands& operands, const OutputBlocks::Block& part, const DepthBlock& block,
                             float* packed, std::span<int64_t> row_offsets) const;

    void multiply_panel(PanelProduct& product, int64_t weights, const Workspace& workspace) const;
    void run_task(int64_t index, const GemmOperands& operands, const Workspace& workspace) const;

    const VectorKernels* kernels_;
    Geometry row_geometry_;
    int64_t rows_ = 0;
    int64_t columns_;
    int64_t depth_ = 0;
    int64_t first_packed_row_;
    int64_t packed_depth_ = 0;
    int64_t output_stride_;
    int64_t count_;
    bool has_scratch_;
    bool makes_left_;
    bool has_whole_rounds_;  // Whether every run of the depth can be interleaved.
    std::shared_ptr<const CountedVector<DepthBlock>> depth_blocks_;
    OutputBlocks blocks_;
    LeftPacking packing_ = LeftPacking::kNone;
    ElementType weight_type_;
    bool uses_amx_;
    int64_t tile_rows_;
    int64_t task_floats_ = 0;     // For the rows that each thread packs.
    int64_t widened_floats_ = 0;  // For the panel that each thread widens.
    int threads_ = 1;
};

}  // namespace sardonyx::cpu
