#include "core/io/file_weights.h"

#include <algorithm>

#include "core/io/file_loader.h"
#include "core/io/mapped_file.h"
#include "core/rounding.h"
#include "core/tensor/tensor_ownership.h"

namespace sardonyx {

const void* identity_of_elements(const Tensor& tensor) {
    const std::shared_ptr<FilePart>& part = TensorOwnership::file_part(tensor);
    return part != nullptr ? part.get() : tensor.data();
}

void release_to_file(const Tensor& tensor) {
    if (const std::shared_ptr<FilePart>& part = TensorOwnership::file_part(tensor)) {
        part->release();
    } else {
        MappedFile::release_leased_pages(TensorOwnership::owner(tensor));
    }
}

void read_in_blocks(const Tensor& tensor, BlockConsumer consume) {
    if (const std::shared_ptr<FilePart>& part = TensorOwnership::file_part(tensor)) {
        part->read_in_blocks(consume);
    } else {
        consume({static_cast<const std::byte*>(tensor.data()), tensor.byte_size()});
        release_to_file(tensor);
    }
}

bool is_best_read_in_slices(const Tensor& tensor) {
    constexpr size_t kLeastSlicedBytes = size_t{16} << 20;
    const std::shared_ptr<FilePart>& part = TensorOwnership::file_part(tensor);
    return part != nullptr && !part->is_in_memory() && tensor.byte_size() >= kLeastSlicedBytes;
}

void read_in_slices(const Tensor& matrix, int64_t grain, ThreadPool& pool,
                    FunctionRef<void(int64_t first_row, int64_t rows, const void* elements)> consume) {
    constexpr int64_t kUsualSliceBytes = int64_t{512} << 10;
    const int64_t rows = matrix.shape().front();
    const int64_t row_bytes = static_cast<int64_t>(matrix.byte_size()) / rows;
    const int64_t slice_rows = std::min(rows, round_up(ceil_divide(kUsualSliceBytes, row_bytes), grain));
    pool.parallel_for(ceil_divide(rows, slice_rows), slice_rows * row_bytes, [&](WorkRange range) {
        const AlignedBytes slice = allocate_aligned(slice_rows * row_bytes);
        for (int64_t index = range.begin; index < range.end; ++index) {
            const int64_t first = index * slice_rows;
            const int64_t count = std::min(slice_rows, rows - first);
            TensorOwnership::file_part(matrix)->read(first * row_bytes, std::span(slice.get(), count * row_bytes));
            consume(first, count, slice.get());
        }
    });
}

}  // namespace sardonyx
