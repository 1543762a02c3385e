// Operators that read or write where a tensor of indices says.

#include "graph/ops/tensor/indexing.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/axes.h"
#include "graph/ops/type_rules.h"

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
    const size_t axis = axis_of(call);
    Dims shape = call.shape(0).slice(0, axis);
    shape.append(call.shape(1));
    shape.append(call.shape(0).from(axis + 1));
    call.set_shape(shape);
    call.set_elements(gathered_elements(call));
}

void check_element_indices(const Inference& call, int64_t given_axis) {
    const Dims& data = call.shape(0);
    const Dims& indices = call.shape(1);
    require(indices.size() == data.size(), "the data and the indices must have one rank");
    const size_t indexed_axis = normalize_axis(given_axis, data.size());
    for (size_t axis = 0; axis < data.size(); ++axis) {
        require(axis == indexed_axis || !(indices[axis] > data[axis]),
                "the indices are longer than the data on axis {}", axis);
    }
}

void infer_gather_elements(Inference& call) {
    check_element_indices(call, call.parameters<AlongAxis>().axis);
    call.set_shape(call.shape(1));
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
    const int64_t batch_axes = call.parameters<GatherNdParameters>().batch_axes;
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

void infer_scatter_elements(Inference& call) {
    check_element_indices(call, call.parameters<ScatterParameters>().axis);
    require(may_be_equal(call.shape(1), call.shape(2)), "the indices and the updates must have one shape");
    call.set_shape(call.shape(0));
}

void infer_tensor_scatter(Inference& call) {
    const Dims& cache = call.shape(0);
    const size_t axis = normalize_axis(call.parameters<TensorScatterParameters>().axis, cache.size());
    require(axis != 0, "the sequence axis cannot be the batch axis");
    Dims expected = cache;
    expected[axis] = Dim();
    require(may_be_equal(call.shape(1), expected), "the update may differ from the cache only on axis {}", axis);
    require(!(call.shape(1)[axis] > cache[axis]), "the update is longer than the cache on axis {}", axis);
    require(!call.has(2) || may_be_equal(call.shape(2), {cache[0]}), "there must be one write index a batch entry");
    call.set_shape(cache);
}

void infer_one_hot(Inference& call) {
    require(!differ(product(call.shape(1)), 1), "the depth must have one element");
    require(!differ(product(call.shape(2)), 2), "there must be two values, for off and on");
    Dims shape = call.shape(0);
    shape.insert(axis_of(call.node(), shape.size() + 1), call.input(1).symbolic_elements().value_or(Dims(1))[0]);
    call.set_shape(shape);
}

void infer_reverse_sequence(Inference& call) {
    const size_t batch_axis = call.parameters<ReverseSequenceParameters>().time_first ? 1 : 0;
    require(call.rank(0) >= 2, "the input must have at least two axes");
    require(may_be_equal(call.shape(1), {call.shape(0)[batch_axis]}), "there must be one length a batch entry");
    call.set_shape(call.shape(0));
}

Operator movement(std::string_view name, std::vector<InputRule> inputs, decltype(Operator::infer) infer,
                  Parameters defaults) {
    return {.name = name,
            .inputs = std::move(inputs),
            .data_types = is_movable,
            .defaults = std::move(defaults),
            .infer = infer};
}

}  // namespace

std::vector<Operator> indexing_operators() {
    return {
        movement("Gather", {kData, kIndices}, infer_gather, AlongAxis(0)),
        movement("GatherElements", {kData, kIndices}, infer_gather_elements, AlongAxis(0)),
        movement("GatherND", {kData, kIndices}, infer_gather_nd, GatherNdParameters()),
        movement("ScatterElements", {kData, kIndices, kData}, infer_scatter_elements, ScatterParameters()),
        movement("ScatterND", {kData, kIndices, kData}, infer_scatter_nd, ScatterParameters()),
        movement("TensorScatter", {kData, kData, optional(kIndices)}, infer_tensor_scatter, TensorScatterParameters()),
        movement("OneHot", {kIndices, kSizes, kData}, infer_one_hot, AlongAxis(-1)),
        movement("ReverseSequence", {kData, kIndices}, infer_reverse_sequence, ReverseSequenceParameters()),
    };
}

}  // namespace sardonyx
