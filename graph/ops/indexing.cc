// Operators that read or write where a tensor of indices says.

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/families.h"

namespace sardonyx {
namespace {

std::optional<Dims> gathered_elements(const Inference& call) {
    const std::optional<Dims>& elements = call.input(0).elements;
    if (!elements || call.rank(0) != 1) {
        return std::nullopt;
    }
    const std::optional<Integers> indices = call.integers(1);
    if (!indices || indices->size() > kMaxRank) {
        return std::nullopt;
    }
    const auto size = static_cast<int64_t>(elements->size());
    Dims picked;
    for (const int64_t index : *indices) {
        if (index < -size || index >= size) {
            return std::nullopt;
        }
        picked.push_back((*elements)[index < 0 ? index + size : index]);
    }
    return picked;
}

void infer_gather(Inference& call) {
    const size_t axis = call.axis(0);
    Dims shape = call.shape(0).slice(0, axis);
    shape.append(call.shape(1));
    shape.append(call.shape(0).from(axis + 1));
    call.set_shape(shape);
    call.set_elements(gathered_elements(call));
}

void infer_gather_elements(Inference& call) {
    const Dims& data = call.shape(0);
    const Dims& indices = call.shape(1);
    require(indices.size() == data.size(), "the data and the indices must have one rank");
    const size_t indexed_axis = call.axis(0);
    for (size_t axis = 0; axis < data.size(); ++axis) {
        const bool both_known = data[axis].is_constant() && indices[axis].is_constant();
        require(axis == indexed_axis || !both_known || indices[axis].value() <= data[axis].value(),
                "the indices are longer than the data on axis {}", axis);
    }
    call.set_shape(indices);
}

/// The shape of the slices that tuples of indices pick, or nothing if the length of a tuple is unknown.
std::optional<Dims> picked_slices(const Dims& data, const Dims& indices, int64_t batch_axes) {
    require(batch_axes >= 0 && static_cast<size_t>(batch_axes) < std::min(data.size(), indices.size()),
            "the data and the indices must each have more than {} axes", batch_axes);
    for (int64_t axis = 0; axis < batch_axes; ++axis) {
        require(!differ(data[axis], indices[axis]), "the data and the indices differ on batch axis {}", axis);
    }
    if (!indices.back().is_constant()) {
        return std::nullopt;
    }
    const int64_t tuple_length = indices.back().value();
    require(tuple_length <= static_cast<int64_t>(data.size()) - batch_axes, "the data has no {} axes to index",
            tuple_length);
    Dims shape = indices.slice(0, indices.size() - 1);
    shape.append(data.from(static_cast<size_t>(batch_axes + tuple_length)));
    return shape;
}

void infer_gather_nd(Inference& call) {
    const int64_t batch_axes = call.attributes().integer("batch_dims", 0);
    if (const std::optional<Dims> shape = picked_slices(call.shape(0), call.shape(1), batch_axes)) {
        call.set_shape(*shape);
    }
}

void infer_scatter_nd(Inference& call) {
    if (const std::optional<Dims> expected = picked_slices(call.shape(0), call.shape(1), 0)) {
        const bool fits = may_be_equal(*expected, call.shape(2));
        require(fits, "the updates must have the shape {}", to_string(*expected));
    }
    call.set_shape(call.shape(0));
}

}  // namespace

std::vector<Operator> indexing_operators() {
    return {
        {.name = "Gather", .inputs = {kData, kIndices}, .data_types = is_movable, .infer = infer_gather},
        {.name = "GatherElements",
         .inputs = {kData, kIndices},
         .data_types = is_movable,
         .infer = infer_gather_elements},
        {.name = "GatherND", .inputs = {kData, kIndices}, .data_types = is_movable, .infer = infer_gather_nd},
        {.name = "ScatterND", .inputs = {kData, kIndices, kData}, .infer = infer_scatter_nd},
    };
}

}  // namespace sardonyx
