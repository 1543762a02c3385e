#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <span>
#include <vector>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

// oneDNN's primitives, on our thread pool and in our memory.

namespace sardonyx::onednn {

using MemoryDescription = dnnl::memory::desc;

/// The implementation that oneDNN chose for some shapes. It is empty if there is none.
using Choice = dnnl::primitive_desc_base;

/// Makes a choice empty where oneDNN would throw.
inline constexpr bool kMayBeEmpty = true;

const dnnl::engine& engine();

/// Undefined for a type that this provider does not compute in.
dnnl::memory::data_type data_type(ElementType type);

MemoryDescription describe(const Geometry& geometry);

/// What every primitive needs: scratch memory from its caller, so that runs can share it, and no silent rounding.
dnnl::primitive_attr usual_attributes();

/// Tells oneDNN how many threads will run what the calling thread chooses from now on.
void plan_for_threads(int threads);

/// Whether there is an implementation, and it is not oneDNN's reference code.
bool is_optimized(const Choice& choice);

/// Any number of threads may run one at once.
class Primitive {
public:
    /// `roles` are the `DNNL_ARG_` numbers of the operands, and `threads` is what the choice was planned for.
    Primitive(const Choice& choice, const std::vector<int>& roles, int threads);

    /// Copies its first operand to its second, which lies another way.
    static Primitive reorder(const MemoryDescription& source, const MemoryDescription& destination, int threads);

    [[nodiscard]] size_t scratch_size() const { return scratch_.get_size(); }

    /// There is an address for each role. A null one is left out.
    void run(std::span<const void* const> addresses, std::byte* scratch, ThreadPool& pool) const;

private:
    struct Operand {
        int role;
        MemoryDescription description;
    };

    dnnl::primitive primitive_;
    std::vector<Operand> operands_;
    MemoryDescription scratch_;
    int threads_;
};

}  // namespace sardonyx::onednn
