// Captures, graphs and green contexts.

#include <cuda.h>

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/providers/cuda/stand_in/stand_in.h"

namespace sardonyx::stand_in {
namespace {

struct Node {
    size_t position;
    std::function<void()> work;
    const void* kernel;  // Null for a library's call.
};

using Graph = std::deque<Node>;

struct Executable {
    const Graph* source;
    std::vector<std::function<void()>> work;
};

struct Capture {
    cudaStream_t stream;
    std::unique_ptr<Graph> graph = std::make_unique<Graph>();
    CUgraphNode last = nullptr;
};

// The provider captures in the thread-local mode.
thread_local std::optional<Capture> current;

std::mutex mutex;
std::set<cudaStream_t> green_streams;

void count(std::int64_t& counter, int change = 1) {
    std::atomic_ref(counter).fetch_add(change);
}

CUresult get_device(CUdevice* device, int index) {
    *device = index;
    return CUDA_SUCCESS;
}

CUresult get_resource(CUdevice /*device*/, CUdevResource* resource, CUdevResourceType type) {
    resource->type = type;
    return CUDA_SUCCESS;
}

CUresult describe_resources(CUdevResourceDesc* description, CUdevResource* resources, unsigned /*count*/) {
    *description = reinterpret_cast<CUdevResourceDesc>(resources);
    return resources->type == CU_DEV_RESOURCE_TYPE_SM ? CUDA_SUCCESS : CUDA_ERROR_INVALID_RESOURCE_TYPE;
}

CUresult create_green_context(CUgreenCtx* context, CUdevResourceDesc /*resources*/, CUdevice device, unsigned flags) {
    if (flags != CU_GREEN_CTX_DEFAULT_STREAM) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (use_context_unsafely() != cudaSuccess) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    count(stand_in_gpu.live_objects);
    *context = reinterpret_cast<CUgreenCtx>(new CUdevice(device));
    return CUDA_SUCCESS;
}

CUresult destroy_green_context(CUgreenCtx context) {
    count(stand_in_gpu.live_objects, -1);
    delete reinterpret_cast<CUdevice*>(context);
    return CUDA_SUCCESS;
}

CUresult create_green_stream(CUstream* stream, CUgreenCtx /*context*/, unsigned flags, int /*priority*/) {
    if (flags != CU_STREAM_NON_BLOCKING || cudaStreamCreateWithFlags(stream, flags) != cudaSuccess) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    const std::lock_guard lock(mutex);
    green_streams.insert(*stream);
    return CUDA_SUCCESS;
}

CUresult get_capture_info(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/, CUgraph* /*graph*/,
                          const CUgraphNode** dependencies, const CUgraphEdgeData** /*edges*/, size_t* count) {
    if (!current || current->stream != stream) {
        *status = CU_STREAM_CAPTURE_STATUS_NONE;
        return CUDA_SUCCESS;
    }
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *dependencies = &current->last;
    *count = current->last != nullptr ? 1 : 0;
    return CUDA_SUCCESS;
}

CUresult get_node_parameters(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
    *parameters = {.func = static_cast<CUfunction>(const_cast<void*>(reinterpret_cast<const Node*>(node)->kernel))};
    return parameters->func != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult set_node_parameters(CUgraphExec handle, CUgraphNode name, const CUDA_KERNEL_NODE_PARAMS* given) {
    auto& executable = *reinterpret_cast<Executable*>(handle);
    const auto* node = reinterpret_cast<const Node*>(name);
    const bool is_own = node->position < executable.source->size() && &(*executable.source)[node->position] == node;
    const cudaLaunchConfig_t config{{given->gridDimX, given->gridDimY, given->gridDimZ},
                                    {given->blockDimX, given->blockDimY, given->blockDimZ},
                                    given->sharedMemBytes};
    std::function<void()> work = kernel_work(config, given->func, given->kernelParams);
    if (stand_in_gpu.breaks_patches != 0 || !is_own || given->func != node->kernel || !work) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    count(stand_in_gpu.patches);
    executable.work[node->position] = std::move(work);
    return CUDA_SUCCESS;
}

template <typename Function>
void* address_of(Function* function) {
    return reinterpret_cast<void*>(function);
}

}  // namespace

bool is_capturing() {
    return current.has_value();
}

cudaError_t capture(cudaStream_t stream, std::function<void()> work, const void* kernel) {
    if (!current || current->stream != stream || stand_in_gpu.breaks_captures != 0) {
        return cudaErrorStreamCaptureInvalidated;
    }
    current->graph->push_back({current->graph->size(), std::move(work), kernel});
    current->last = reinterpret_cast<CUgraphNode>(&current->graph->back());
    return cudaSuccess;
}

void forget_stream(cudaStream_t stream) {
    const std::lock_guard lock(mutex);
    green_streams.erase(stream);
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* /*why*/) {
    const std::map<std::string_view, void*> functions{
        {"cuDeviceGet", address_of(get_device)},
        {"cuDeviceGetDevResource", address_of(get_resource)},
        {"cuDevResourceGenerateDesc", address_of(describe_resources)},
        {"cuGreenCtxCreate", address_of(create_green_context)},
        {"cuGreenCtxDestroy", address_of(destroy_green_context)},
        {"cuGreenCtxStreamCreate", stand_in_gpu.has_green_contexts != 0 ? address_of(create_green_stream) : nullptr},
        {"cuStreamGetCaptureInfo", address_of(get_capture_info)},
        {"cuGraphKernelNodeGetParams", address_of(get_node_parameters)},
        {"cuGraphExecKernelNodeSetParams", address_of(set_node_parameters)}};
    *function = functions.contains(name) ? functions.at(name) : nullptr;
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    if (stream == nullptr || current || mode != cudaStreamCaptureModeThreadLocal) {
        return cudaErrorStreamCaptureUnsupported;
    }
    current = Capture{stream};
    const std::lock_guard lock(mutex);
    count(green_streams.contains(stream) ? stand_in_gpu.green_captures : stand_in_gpu.primary_captures);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
    std::optional<Capture> ended = std::exchange(current, std::nullopt);
    if (!ended || ended->stream != stream || stand_in_gpu.breaks_captures != 0) {
        return cudaErrorStreamCaptureInvalidated;
    }
    count(stand_in_gpu.live_objects);
    *graph = reinterpret_cast<cudaGraph_t>(ended->graph.release());
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* handle, cudaGraph_t graph, unsigned long long /*flags*/) {
    auto executable = std::make_unique<Executable>(Executable{reinterpret_cast<const Graph*>(graph)});
    for (const Node& node : *executable->source) {
        executable->work.push_back(node.work);
    }
    count(stand_in_gpu.live_objects);
    *handle = reinterpret_cast<cudaGraphExec_t>(executable.release());
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    count(stand_in_gpu.replays);
    return enqueue(stream, [graph = reinterpret_cast<Executable*>(executable)->work] {
        for (const auto& work : graph) {
            work();
        }
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    count(stand_in_gpu.live_objects, -1);
    delete reinterpret_cast<Graph*>(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    count(stand_in_gpu.live_objects, -1);
    delete reinterpret_cast<Executable*>(executable);
    return cudaSuccess;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::stand_in
