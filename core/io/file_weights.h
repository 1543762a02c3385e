#pragma once

#include "core/io/input_file.h"
#include "core/threading/thread_pool.h"
#include "sardonyx/tensor.h"

// While a model loads, a large constant still lies in its file, unread or mapped. These take any other tensor too.

namespace sardonyx {

/// The same for tensors that share their elements. Unlike `Tensor::data`, it reads nothing.
const void* identity_of_elements(const Tensor& tensor);

/// Takes elements that the file can give again out of memory. Nobody may hold their address.
void release_to_file(const Tensor& tensor);

/// Gives all of its bytes in order, and leaves no more of them in memory than there were.
void read_in_blocks(const Tensor& tensor, BlockConsumer consume);

/// Whether it is unread, and so large that finding memory for all of it would take longer than the reading.
bool is_best_read_in_slices(const Tensor& tensor);

/// Gives the rows of such a matrix to the pool's threads, each time a multiple of `grain` unless they are the last.
void read_in_slices(const Tensor& matrix, std::int64_t grain, ThreadPool& pool,
                    FunctionRef<void(std::int64_t first_row, std::int64_t rows, const void* elements)> consume);

}  // namespace sardonyx
