#pragma once

#include <cudaTypedefs.h>

#include <memory>

#include "providers/cuda/stream_queue.h"

namespace sardonyx::cuda {

/// The driver's functions for the kernels in a graph. The runtime's own would look a kernel up in the current context,
/// which is not the one that captured it.
struct KernelNodeCalls {
    PFN_cuStreamGetCaptureInfo_v12030 get_capture_info;
    PFN_cuGraphKernelNodeGetParams_v12000 get_parameters;
    PFN_cuGraphExecKernelNodeSetParams_v12000 set_parameters;
    bool are_usable;  ///< Not if one is missing, or once the driver has refused a patch.

    KernelNodeCalls();
};

/// A context over all of a GPU's multiprocessors. While a stream of the primary context is capturing, another thread's
/// `cudaDeviceSynchronize` fails. While one of this context is, it does not.
class GreenContext {
public:
    /// Takes 68 MB on the device, so sessions share one. Null if the driver has none.
    static std::shared_ptr<GreenContext> of(int device);

    GreenContext(CUgreenCtx context, PFN_cuGreenCtxDestroy_v12040 destroy, PFN_cuGreenCtxStreamCreate_v12050 create)
        : context_(context, destroy), create_stream_(create) {}

    /// Null if it fails. The stream must not outlive the context.
    [[nodiscard]] OwnedStream make_stream() const;

private:
    std::unique_ptr<CUgreenCtx_st, PFN_cuGreenCtxDestroy_v12040> context_;
    PFN_cuGreenCtxStreamCreate_v12050 create_stream_;
};

}  // namespace sardonyx::cuda
