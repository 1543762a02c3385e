#include "kernels/cpu/elementwise/elementwise.h"

#include <algorithm>

#include "core/rounding.h"
#include "core/tensor/element_traits.h"

namespace sardonyx::cpu {
namespace {

/// An input with one element for each of the output's, in the order in which those are stored.
Geometry in_output_order(const Geometry& input, const Geometry& output, int64_t count) {
    // The two usual cases need no look at the output's layout.
    if (same_placement(input, output)) {
        return {input.type, {count}, {1}};
    }
    if (input.element_count() == 1) {
        return {input.type, {count}, {0}};
    }
    return input.broadcast_to(output.shape).in_order_of(output.nearest_layout());
}

}  // namespace

Elementwise::Elementwise(std::shared_ptr<const RowFunction> function, std::span<const Geometry> inputs,
                         const Geometry& output)
    : function_(std::move(function)),
      output_size_(static_cast<int64_t>(element_size(output.type))),
      count_(output.element_count()) {
    readers_.reserve(function_->input_types.size());
    for (size_t index = 0; index < function_->input_types.size(); ++index) {
        readers_.emplace_back(in_output_order(inputs[index], output, count_), function_->input_types[index]);
        // Blocks of whole rows let an operand with one element for each channel be gathered once, or read in place.
        if (const int64_t row = readers_.back().repeated_row_length(); row > 0) {
            block_length_ = row <= kBlockLength ? kBlockLength / row * row : block_length_;
        }
    }
    if (output.type != function_->output_type) {
        convert_output_ = converter(function_->output_type, output.type);
    }
}

void Elementwise::run(std::span<const void* const> inputs, void* output, ThreadPool& pool) const {
    pool.parallel_for(ceil_divide(count_, block_length_), function_->cost * block_length_ / 2,
                      [&](WorkRange blocks) { run_blocks(inputs, output, blocks); });
}

void Elementwise::run_blocks(std::span<const void* const> inputs, void* output, WorkRange blocks) const {
    std::array<Block, kMaxInputs> gathered;
    std::array<const void*, kMaxInputs> rows{};
    Block result;
    for (int64_t block = blocks.begin; block < blocks.end; ++block) {
        const int64_t first = block * block_length_;
        const int64_t count = std::min(block_length_, count_ - first);
        void* destination = static_cast<std::byte*>(output) + first * output_size_;
        if (!function_->apply) {
            readers_.front().copy(inputs.front(), first, count, destination);
            continue;
        }
        for (size_t index = 0; index < readers_.size(); ++index) {
            if (block == blocks.begin || !readers_[index].repeats(first, block_length_)) {
                rows[index] = readers_[index].read(inputs[index], first, count, gathered[index]);
            }
        }
        function_->apply(rows.data(), convert_output_ != nullptr ? result.data() : destination, count);
        if (convert_output_ != nullptr) {
            convert_output_(result.data(), 1, destination, count);
        }
    }
}

}  // namespace sardonyx::cpu
