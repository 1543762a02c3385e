#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/threading/thread_pool.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/elementwise/row_functions.h"

namespace sardonyx::cpu {

/// Applies a row function to a few tensors of any strides, which broadcast to the output. The output is dense in
/// some layout, and may be an input that lies exactly like it.
class Elementwise {
public:
    static constexpr size_t kMaxInputs = 5;

    Elementwise(RowFunction function, std::span<const Geometry> inputs, const Geometry& output)
        : Elementwise(std::make_shared<const RowFunction>(std::move(function)), inputs, output) {}

    /// For a function that serves many shapes.
    Elementwise(std::shared_ptr<const RowFunction> function, std::span<const Geometry> inputs, const Geometry& output);

    void run(std::span<const void* const> inputs, void* output, ThreadPool& pool) const;

private:
    void run_blocks(std::span<const void* const> inputs, void* output, WorkRange blocks) const;

    std::shared_ptr<const RowFunction> function_;
    std::vector<ElementReader> readers_;
    Converter convert_output_ = nullptr;
    int64_t output_size_;
    int64_t count_;
    int64_t block_length_ = kBlockLength;
};

}  // namespace sardonyx::cpu
