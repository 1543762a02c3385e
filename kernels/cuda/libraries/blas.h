#pragma once

#include <memory>
#include <mutex>

#include "kernels/cuda/gemm/epilogue.h"

struct cublasLtContext;

namespace sardonyx::cuda {

/// Matrix products on cuBLASLt. Any thread may use it, and it must outlive its jobs.
class Blas {
public:
    Blas(int device, bool use_tf32) : device_(device), use_tf32_(use_tf32) {}

    /// Whether a [batch, rows, columns] can be read where it lies.
    static bool can_read(const Geometry& matrices);

    /// Multiplies two such stacks, of which neither is empty, into a row-major one. The algorithm is the first that the
    /// library's heuristic names.
    std::optional<Job> plan(const Geometry& left, const Geometry& right, const Epilogue& epilogue);

private:
    cublasLtContext* handle();

    int device_;
    bool use_tf32_;
    std::mutex mutex_;
    std::shared_ptr<cublasLtContext> handle_;  // Made on first use, because that takes long.
};

}  // namespace sardonyx::cuda
