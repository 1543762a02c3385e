#pragma once

#include <map>
#include <string>

#include "allocators/weight_store.h"
#include "core/function_ref.h"
#include "core/thread_pool.h"
#include "graph/graph.h"

namespace sardonyx {

/// Moves constants into a session's own memory while it loads. Nodes that want the same constant in the same form
/// share it, across subgraphs too.
class WeightPacker {
public:
    WeightPacker(WeightStore& store, ThreadPool& pool) : store_(store), pool_(pool) {}

    /// The `count` elements that `pack` writes. They start as zeros.
    template <typename T = float>
    const T* packed(const Edge& constant, const std::string& form, int64_t count,
                    std::type_identity_t<FunctionRef<void(T*, ThreadPool&)>> pack) {
        const auto fill = [&](void* memory) { pack(static_cast<T*>(memory), pool_); };
        return static_cast<const T*>(
            find_or_fill(constant.constant(), form, static_cast<size_t>(count) * sizeof(T), fill));
    }

    /// An aligned copy that lives as long as the store.
    Tensor stored(const Tensor& constant);

private:
    using Forms = std::map<std::string, const void*>;

    const void* find_or_fill(const Tensor& constant, const std::string& form, size_t size,
                             FunctionRef<void(void*)> fill);

    WeightStore& store_;
    ThreadPool& pool_;
    std::map<std::weak_ptr<const void>, Forms, std::owner_less<>> known_;
};

}  // namespace sardonyx
