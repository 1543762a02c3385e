#include "kernels/cuda/attention/paged_attention.h"

#include "core/fail.h"
#include "kernels/common/attention_geometry.h"
#include "kernels/cuda/attention/shared_head.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

using enum attention_input::Index;

/// A task moves one element of a fresh key or value.
struct PageWriting {
    int64_t tasks;
    PageTable table;
    PageLayout layout;
    int64_t tokens;
    HeadStrides keys;
    HeadStrides values;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t entry = task;
        const int64_t place = take_coordinate(entry, layout.key_size + layout.value_size);
        const int64_t head = take_coordinate(entry, layout.heads);
        const int64_t token = take_coordinate(entry, tokens);
        const bool is_key = place < layout.key_size;
        const int64_t column = is_key ? place : place - layout.key_size;
        const HeadStrides& fresh = is_key ? keys : values;
        const float element = load_float(fresh.type, at.inputs[is_key ? kKeys : kValues],
                                         entry * fresh.entries[0] + head * fresh.head + token * fresh.row + column);

        const int64_t position = static_cast<const int64_t*>(at.inputs[kFirstPositions])[entry] + token;
        void* const page = table.tokens(at, is_key ? kKeys : kValues, entry, position);
        const int64_t offset = head * layout.head_stride() +
                               position % kPageTokens * (is_key ? layout.key_size : layout.value_stride()) + column;
        if (layout.type == ElementType::kInt8) {
            static_cast<std::int8_t*>(page)[offset] = static_cast<std::int8_t>(element);
        } else {
            store_float(layout.type, page, offset, element);
        }
    }
};

}  // namespace

Job attend_to_pages(const PagedAttentionParameters& parameters, std::span<const Geometry> inputs,
                    const Geometry& output, const DeviceTraits& device) {
    const AttentionParameters attention{.scale = parameters.scale,
                                        .softcap = parameters.softcap,
                                        .window = KeyWindow{.behind = parameters.behind, .ahead = 0},
                                        .shares_heads = true};
    AttentionShape shape = attention_shape(attention, inputs.first(kPagesInput), {&output, 1});
    require(inputs[kPagesInput].shape[0] == shape.entries,
            "on cuda, each run of a paged attention must be one entry of the batch");

    const PageLayout layout = PageLayout::of(parameters, inputs);
    const PageTable table{
        inputs[kPagesInput].shape[1], parameters.page_offset,
        parameters.page_offset + static_cast<int64_t>(storage_size(layout.type, layout.first_value()))};
    const int64_t elements = shape.entries * shape.query_count * layout.heads * (layout.key_size + layout.value_size);
    const PageWriting writing{elements, table, layout, shape.query_count, shape.keys, shape.values};

    shape.key_count = table.width * kPageTokens;
    shape.keys = {layout.type, layout.head_stride(), layout.key_size, 1};
    shape.values = {layout.type, layout.head_stride(), layout.value_stride(), 1};
    Job job = attend(shape, device, table);
    job.run = [writing, attend = std::move(job.run)](const Addresses& at, Queue& queue) {
        launch(writing, at, queue);
        attend(at, queue);
    };
    return job;
}

}  // namespace sardonyx::cuda
