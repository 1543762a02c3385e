#pragma once

#include <map>
#include <string>

#include "core/function_ref.h"
#include "core/memory/flat_map.h"
#include "core/threading/thread_pool.h"
#include "graph/graph.h"

namespace sardonyx {

/// Memory that keeps weights for as long as a session lives, on the host or on a device.
class WeightMemory {
public:
    virtual ~WeightMemory() = default;

    /// Keeps the `size` bytes that `fill` writes into zeroed host memory.
    virtual const void* keep(size_t size, FunctionRef<void(void*)> fill) = 0;

    /// Keeps a copy of a tensor of numbers, aligned to `kAlignment`.
    virtual Tensor keep(const Tensor& constant) = 0;
};

/// Moves constants into a provider's memory while a session loads. Nodes that want the same constant in the same form
/// share it, across subgraphs too.
class WeightPacker {
public:
    WeightPacker(WeightMemory& memory, ThreadPool& pool) : memory_(memory), pool_(pool) {}

    /// The `count` elements that `pack` writes. They start as zeros, and `pack` always writes to host memory.
    template <typename T = float>
    const T* packed(const Edge& constant, const std::string& form, int64_t count,
                    std::type_identity_t<FunctionRef<void(T*, ThreadPool&)>> pack) {
        const auto fill = [&](void* memory) { pack(static_cast<T*>(memory), pool_); };
        return static_cast<const T*>(
            find_or_fill(constant.constant(), form, static_cast<size_t>(count) * sizeof(T), fill));
    }

    /// A number for a constant, or zero for none, by which a form can say what else it was made from.
    size_t identity(const Edge* constant);

    /// A copy as it is.
    Tensor stored(const Tensor& constant);

    [[nodiscard]] ThreadPool& pool() const { return pool_; }

private:
    struct Forms {
        std::weak_ptr<const void> source;  // Keeps any later tensor from taking its address.
        size_t identity = 0;
        std::optional<Tensor> plain;
        std::map<std::string, const void*> packed;
    };

    Forms& forms_of(const Tensor& constant);
    const void* find_or_fill(const Tensor& constant, const std::string& form, size_t size,
                             FunctionRef<void(void*)> fill);

    WeightMemory& memory_;
    ThreadPool& pool_;
    FlatMap<const void*, Forms> known_;
    size_t last_identity_ = 0;
};

}  // namespace sardonyx
