#pragma once

#include <map>
#include <string>

#include "allocators/weight_store.h"
#include "core/function_ref.h"
#include "core/thread_pool.h"
#include "graph/graph.h"

namespace sardonyx {

/// Gives kernels room for constants in forms of their own, while a session loads.
class WeightPacker {
public:
    WeightPacker(WeightStore& store, ThreadPool& pool) : store_(store), pool_(pool) {}

    /// The `size` floats that `pack` writes. Nodes that want the same constant in the same form share them.
    const float* packed(const Edge& constant, const std::string& form, int64_t size,
                        FunctionRef<void(float*, ThreadPool&)> pack);

private:
    WeightStore& store_;
    ThreadPool& pool_;
    std::map<std::pair<size_t, std::string>, const float*> known_;
};

}  // namespace sardonyx
