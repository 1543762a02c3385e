// Sequences and optionals. They pass handles to tensors around, and copy elements only to cut or join.

#include <algorithm>

#include "core/fail.h"
#include "core/memory/counted_vector.h"
#include "core/tensor/sequences.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/eager/sequences.h"
#include "kernels/cpu/movement/tensor_parts.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

using Inputs = std::span<const Value>;

/// An index that may count from the end of `length` members, up to `last`.
size_t position_in(const Value& index, int64_t length, int64_t last) {
    const std::vector<int64_t> listed = to_integers(index.tensor());
    require(listed.size() == 1, "the position must be a scalar");
    require(listed[0] >= -length && listed[0] <= last, "position {} is out of range for a sequence of {}", listed[0],
            length);
    return static_cast<size_t>(listed[0] < 0 ? listed[0] + length : listed[0]);
}

int64_t member_count(const Value& sequence) {
    return static_cast<int64_t>(Sequences::length(sequence));
}

Value construct(Inputs inputs) {
    return Value::sequence({inputs.begin(), inputs.end()});
}

Value insert(Inputs inputs) {
    const int64_t length = member_count(inputs[0]);
    const size_t position = is_given(inputs, 2) ? position_in(inputs[2], length, length) : length;
    return Sequences::inserted(inputs[0], position, inputs[1]);
}

Value erase(Inputs inputs) {
    const int64_t length = member_count(inputs[0]);
    require(length > 0, "the sequence is empty");
    return Sequences::erased(inputs[0], is_given(inputs, 1) ? position_in(inputs[1], length, length - 1) : length - 1);
}

Value member_at(Inputs inputs) {
    const int64_t length = member_count(inputs[0]);
    return Sequences::at(inputs[0], position_in(inputs[1], length, length - 1));
}

Value length_of(Inputs inputs) {
    return tensor_from_integers(ElementType::kInt64, {}, Integers{member_count(inputs[0])});
}

/// A scalar is the size of every part but the last, and a vector lists them all.
CountedVector<int64_t> part_sizes(const Tensor& split, int64_t total) {
    const Integers given = to_integers(split);
    CountedVector<int64_t> sizes(given.begin(), given.end());
    if (split.shape().empty()) {
        const int64_t size = sizes.front();
        require(size > 0, "parts cannot have the size {}", size);
        sizes.clear();
        for (int64_t rest = total; rest > 0; rest -= sizes.back()) {
            sizes.push_back(std::min(size, rest));
        }
    }
    // Counting down, because a sum could overflow.
    int64_t unassigned = total;
    for (const int64_t size : sizes) {
        unassigned = size >= 0 && size <= unassigned ? unassigned - size : -1;
    }
    if (unassigned != 0) {
        fail(ErrorCode::kInvalidArgument, "the sizes {} do not add up to {}", to_string(sizes), total);
    }
    return sizes;
}

Value split(Inputs inputs, const SplitToSequenceParameters& parameters) {
    const Tensor& whole = inputs[0].tensor();
    const size_t axis = normalize_axis(parameters.axis, whole.shape().size());
    const int64_t total = whole.shape()[axis];
    const bool keeps_axis = is_given(inputs, 1) || parameters.keeps_axis;
    const CountedVector<int64_t> sizes =
        is_given(inputs, 1) ? part_sizes(inputs[1].tensor(), total) : CountedVector<int64_t>(total, 1);
    std::vector<Value> parts;
    int64_t start = 0;
    for (const int64_t size : sizes) {
        parts.emplace_back(keeps_axis ? cut_out(whole, axis, start, size) : pick_out(whole, axis, start));
        start += size;
    }
    return Value::sequence(std::move(parts));
}

Value concatenate(Inputs inputs, const ConcatFromSequenceParameters& parameters) {
    std::vector<Tensor> parts;
    for (const Value& member : inputs[0].elements()) {
        parts.push_back(member.tensor());
    }
    require(!parts.empty(), "the sequence is empty");
    const int64_t axis = parameters.axis;
    const bool new_axis = parameters.new_axis;
    // The rows of a loop that never ran may not know their width.
    const auto adds_nothing = [&](const Tensor& part) {
        return std::ranges::count(part.shape(), 0) > 1 && part.shape()[normalize_axis(axis, part.shape().size())] == 0;
    };
    if (!new_axis && !std::ranges::all_of(parts, adds_nothing)) {
        std::erase_if(parts, adds_nothing);
    }
    return join(parts, axis, new_axis);
}

Value wrap(Inputs inputs) {
    return inputs.empty() ? Value() : inputs[0];
}

Value unwrap(Inputs inputs) {
    require(is_given(inputs, 0), "the optional is empty");
    return inputs[0];
}

Value has_element(Inputs inputs) {
    return scalar_tensor(ElementType::kBool, is_given(inputs, 0) ? 1 : 0);
}

Kernel eager(Value (*function)(Inputs)) {
    return {.compute = [function](Inputs inputs, ThreadPool&) { return std::vector{function(inputs)}; }};
}

template <typename T, Value (*kFunction)(Inputs, const T&)>
Kernel bind_with(const Node& node) {
    return {.compute = [parameters = node.parameters.as<T>()](Inputs inputs, ThreadPool&) {
        return std::vector{kFunction(inputs, parameters)};
    }};
}

}  // namespace

std::vector<KernelEntry> sequence_entries() {
    return {
        {"SequenceEmpty", eager(construct)},
        {"SequenceConstruct", eager(construct)},
        {"SequenceInsert", eager(insert)},
        {"SequenceErase", eager(erase)},
        {"SequenceAt", eager(member_at)},
        {"SequenceLength", eager(length_of)},
        {"SplitToSequence", bind_with<SplitToSequenceParameters, split>},
        {"ConcatFromSequence", bind_with<ConcatFromSequenceParameters, concatenate>},
        {"Optional", eager(wrap)},
        {"OptionalGetElement", eager(unwrap)},
        {"OptionalHasElement", eager(has_element)},
    };
}

}  // namespace sardonyx::cpu
