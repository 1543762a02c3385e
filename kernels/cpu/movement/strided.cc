#include "kernels/cpu/movement/strided.h"

#include <algorithm>

namespace sardonyx::cpu {

void coalesce(std::span<Geometry> tensors) {
    const Shape shape = tensors.front().shape;
    size_t rank = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) {
            continue;
        }
        const bool merges = rank > 0 && std::ranges::all_of(tensors, [&](const Geometry& tensor) {
                                return tensor.strides[rank - 1] == tensor.strides[axis] * shape[axis];
                            });
        rank += merges ? 0 : 1;
        for (Geometry& tensor : tensors) {
            tensor.shape[rank - 1] = shape[axis] * (merges ? tensor.shape[rank - 1] : 1);
            tensor.strides[rank - 1] = tensor.strides[axis];
        }
    }
    for (Geometry& tensor : tensors) {
        tensor = rank > 0 ? tensor.axes(0, rank) : Geometry{tensor.type, {1}, {1}};
    }
}

Geometry coalesced(Geometry tensor) {
    coalesce({&tensor, 1});
    return tensor;
}

}  // namespace sardonyx::cpu
