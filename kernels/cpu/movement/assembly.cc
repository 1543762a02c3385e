#include "kernels/cpu/movement/assembly.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/element_traits.h"

namespace sardonyx::cpu {

Assembly::Region Assembly::Region::along(size_t axis, int64_t start, int64_t count, int64_t step) const {
    Region part{geometry, offset + start * geometry.strides[axis]};
    part.geometry.shape[axis] = count;
    part.geometry.strides[axis] *= step;
    return part;
}

void Assembly::add(size_t source, const Region& from, const Region& to) {
    if (to.geometry.element_count() > 0) {
        const auto size = static_cast<int64_t>(element_size(to.geometry.type));
        parts_.push_back({source, from.offset * size, to.offset * size, StridedCopy(from.geometry, to.geometry)});
    }
}

Assembly Assembly::concatenation(std::span<const Geometry> inputs, const Geometry& output, size_t axis) {
    Assembly assembly;
    int64_t start = 0;
    for (size_t index = 0; index < inputs.size(); ++index) {
        assembly.add(index, {inputs[index]}, Region{output}.along(axis, start, inputs[index].shape[axis]));
        start += inputs[index].shape[axis];
    }
    return assembly;
}

Assembly Assembly::tiling(const Geometry& input, const Geometry& output) {
    return padding(input, output, Shape(input.rank()), PadMode::kWrap);
}

Assembly Assembly::padding(const Geometry& input, const Geometry& output, const Shape& before, PadMode mode) {
    Assembly assembly;
    if (output.element_count() == 0) {
        return assembly;
    }
    Region kept{input};
    Region filled{output};
    Shape starts;
    for (size_t axis = 0; axis < input.rank(); ++axis) {
        const int64_t cropped = std::clamp<int64_t>(-before[axis], 0, input.shape[axis]);
        starts.push_back(std::clamp<int64_t>(before[axis], 0, output.shape[axis]));
        const int64_t count = std::min(input.shape[axis] - cropped, output.shape[axis] - starts[axis]);
        require(count > 0 || mode == PadMode::kConstant, "axis {} is empty, so only a constant can pad it", axis);
        kept = kept.along(axis, cropped, count);
        filled = filled.along(axis, starts[axis], count);
    }
    assembly.add(0, kept, filled);

    // The filled box grows to the whole output, one axis at a time.
    for (size_t axis = input.rank(); axis-- > 0;) {
        filled = filled.along(axis, -starts[axis], output.shape[axis]);
        assembly.extend(filled, axis, starts[axis], kept.geometry.shape[axis], mode);
    }
    return assembly;
}

void Assembly::extend(const Region& region, size_t axis, int64_t start, int64_t count, PadMode mode) {
    const int64_t size = region.geometry.shape[axis];
    const auto copy = [&](int64_t source, int64_t step, int64_t destination, int64_t length) {
        const Region to = region.along(axis, destination, length);
        if (mode == PadMode::kConstant) {
            add(1, {Geometry{.type = to.geometry.type}.broadcast_to(to.geometry.shape)}, to);
        } else {
            add(kFromOutput, region.along(axis, source, length, step), to);
        }
    };
    if (mode == PadMode::kConstant || mode == PadMode::kEdge || count == 1) {
        copy(start, 0, 0, start);
        copy(start + count - 1, 0, start + count, size - start - count);
        return;
    }

    // What is filled holds whole periods, so each copy can be as long as all before it.
    const bool reflects = mode == PadMode::kReflect;
    const int64_t period = reflects ? count - 1 : count;
    int64_t low = start;
    int64_t high = start + count;
    const auto reach = [&] { return (high - low - (reflects ? 1 : 0)) / period * period; };
    while (high < size) {
        const int64_t length = std::min(reach(), size - high);
        copy(reflects ? high - 2 : high - reach(), reflects ? -1 : 1, high, length);
        high += length;
    }
    while (low > 0) {
        const int64_t length = std::min(reach(), low);
        copy(reflects ? low + length : low + reach() - length, reflects ? -1 : 1, low - length, length);
        low -= length;
    }
}

void Assembly::run(std::span<const void* const> inputs, void* output, ThreadPool& pool) const {
    for (const Part& part : parts_) {
        const auto* source = static_cast<const std::byte*>(part.source == kFromOutput ? output : inputs[part.source]);
        part.copy.run(source + part.source_byte_offset, static_cast<std::byte*>(output) + part.output_byte_offset,
                      pool);
    }
}

}  // namespace sardonyx::cpu
