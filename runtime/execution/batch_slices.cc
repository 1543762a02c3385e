#include "runtime/execution/batch_slices.h"

#include <array>
#include <cstring>

#include "core/rounding.h"
#include "core/tensor/tensor_ownership.h"
#include "core/threading/thread_pool.h"

namespace sardonyx {
namespace {

/// In cycles. Any slice is worth a thread.
constexpr int64_t kCostOfASlice = int64_t{1} << 24;

/// `count` positions of the first axis of `whole`, whose elements start at `data`.
template <typename Byte>
Tensor part_of(const Tensor& whole, Byte* data, int64_t first, int64_t count) {
    Shape shape(whole.shape());
    const size_t image_size = whole.byte_size() / shape[0];
    shape[0] = count;
    return Tensor::borrow(whole.type(), shape, data + first * image_size, count * image_size);
}

Tensor make_result(const Facts& facts, int64_t images, const Destination& wanted, const ExecutionContext& context) {
    Shape shape = to_shape(facts.shape->from(1)).value();
    shape.insert(0, images);
    return wanted.fits(facts.type, shape) && !wanted.is_input_too
               ? *wanted.tensor
               : TensorOwnership::uninitialized(facts.type, shape, context.spare_outputs);
}

}  // namespace

std::vector<Value> run_in_slices(const Program& program, int64_t slice_size, const Tensor& batch,
                                 const std::vector<size_t>& outputs, std::span<const Destination> destinations,
                                 const ExecutionContext& context) {
    const int64_t images = batch.shape()[0];
    std::vector<Tensor> results;
    results.reserve(outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
        results.push_back(make_result(program.graph().outputs()[outputs[index]]->facts, images,
                                      destinations.empty() ? Destination() : destinations[index], context));
    }
    const int64_t slices = ceil_divide(images, slice_size);
    const auto run_slice = [&](int64_t slice) {
        const int64_t first = slice * (images / slices) + std::min(slice, images % slices);
        const int64_t count = images / slices + (slice < images % slices ? 1 : 0);
        std::vector<Destination> parts;
        parts.reserve(results.size());
        for (Tensor& result : results) {
            parts.push_back({.tensor = part_of(result, static_cast<std::byte*>(result.mutable_data()), first, count)});
        }
        const std::array<Value, 1> inputs{part_of(batch, static_cast<const std::byte*>(batch.data()), first, count)};
        const std::vector<Value> computed = program.run(inputs, outputs, parts, context);
        for (size_t index = 0; index < parts.size(); ++index) {
            Tensor& part = *parts[index].tensor;
            if (computed[index].tensor().data() != part.data()) {
                std::memcpy(part.mutable_data(), computed[index].tensor().data(), part.byte_size());
            }
        }
    };
    // If those of the last round would leave half of the threads idle, all threads work on each in turn.
    const int64_t spare = slices % context.pool.thread_count();
    const int64_t side_by_side = 2 * spare <= context.pool.thread_count() ? slices - spare : slices;
    context.pool.parallel_for(side_by_side, kCostOfASlice, [&](WorkRange range) {
        for (int64_t slice = range.begin; slice < range.end; ++slice) {
            run_slice(slice);
        }
    });
    for (int64_t slice = side_by_side; slice < slices; ++slice) {
        run_slice(slice);
    }
    return {results.begin(), results.end()};
}

}  // namespace sardonyx
