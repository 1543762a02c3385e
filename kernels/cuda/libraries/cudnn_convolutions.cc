#include "kernels/cuda/libraries/cudnn_convolutions.h"

#include <algorithm>

#include "kernels/cuda/libraries/cudnn_descriptor.h"

namespace sardonyx::cuda {
namespace {

constexpr int64_t kMostEngines = 64;
constexpr int64_t kWorkspaceLimit = 256 << 20;

/// The identifiers of tensors. Those of the inputs count on from the first, in the order of the operands.
enum TensorId : std::uint8_t { kInput = 1, kFilters, kBias, kResidual, kOutput, kFirstVirtual };

cudnnDataType_t library_type(ElementType type) {
    if (type == ElementType::kFloat32) {
        return CUDNN_DATA_FLOAT;
    }
    return type == ElementType::kFloat16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

/// cuDNN has no convolutions of one spatial axis, so such a tensor gets a height of one. Sizes stay in ONNX order, and
/// the strides say that channels are last.
Descriptor tensor(int64_t id, ElementType type, Shape shape) {
    if (shape.size() == 3) {
        shape.insert(2, 1);
    }
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, library_type(type))
        .set_all<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
        .set_all<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, Layout::channels_last(shape.size()).strides(shape))
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kOperandAlignment)
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, id >= kFirstVirtual)
        .finalize();
}

/// The number of groups follows from the channels of the input and of the filters.
Descriptor window_descriptor(Window window) {
    if (window.size() == 1) {
        window.insert(0, {});
    }
    const auto each = [&](int64_t WindowAxis::* setting) {
        Shape values(window.size());
        std::ranges::transform(window, values.begin(), setting);
        return values;
    };
    return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
        .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
        .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
        .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, static_cast<int64_t>(window.size()))
        .set_all<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, each(&WindowAxis::pad_begin))
        .set_all<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, each(&WindowAxis::pad_end))
        .set_all<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, each(&WindowAxis::dilation))
        .set_all<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, each(&WindowAxis::stride))
        .finalize();
}

Descriptor addition(const Descriptor& input, const Descriptor& addend, const Descriptor& output) {
    const Descriptor function = Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                                    .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_POINTWISE_ADD)
                                    .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT)
                                    .finalize();
    Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function)
        .link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input)
        .link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, addend)
        .link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output)
        .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1.0F)
        .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1.0F);
    return operation.finalize();
}

/// Convolution, residual, bias: the order that cuDNN's precompiled engines recognise.
std::optional<Descriptor> operation_graph(cudnnHandle_t handle, const ConvolutionShape& shape,
                                          const Epilogue& epilogue) {
    const ElementType type = shape.input.type;
    const Shape result = shape.output_shape();
    std::vector<Descriptor> addends;
    if (epilogue.residual) {
        addends.push_back(tensor(kResidual, type, result));
    }
    if (epilogue.bias) {
        Shape per_channel(result.size(), 1);
        per_channel[1] = result[1];
        addends.push_back(tensor(kBias, type, per_channel));
    }
    std::vector<Descriptor> stages;
    stages.reserve(addends.size() + 1);
    for (int64_t index = 0; index < std::ssize(addends); ++index) {
        stages.push_back(tensor(kFirstVirtual + index, ElementType::kFloat32, result));
    }
    stages.push_back(tensor(kOutput, type, result));

    std::vector operations{Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)};
    operations.front()
        .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(kInput, type, shape.input.shape))
        .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, tensor(kFilters, type, shape.weight_shape()))
        .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, stages.front())
        .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window_descriptor(shape.window))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1.0F)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0.0F);
    if (!operations.front().try_finalize()) {
        return std::nullopt;
    }
    for (size_t index = 0; index < addends.size(); ++index) {
        operations.push_back(addition(stages[index], addends[index], stages[index + 1]));
    }
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations).set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle);
    return graph.try_finalize() ? std::optional(graph) : std::nullopt;
}

/// An engine must be as accurate as its type and give the same bits every time. One that is compiled when it is chosen
/// would take up to a second for each layer and shape. Winograd's and Fourier's transforms spread the error of one
/// large element, or a NaN, beyond the windows that hold it.
bool is_fit(const Descriptor& engine, bool allows_tensor_cores) {
    const auto is_unfit = [&](cudnnBackendNumericalNote_t note) {
        return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS || note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
               note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION || note == CUDNN_NUMERICAL_NOTE_WINOGRAD ||
               note == CUDNN_NUMERICAL_NOTE_FFT || (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !allows_tensor_cores);
    };
    const auto numerics =
        engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    const auto behavior =
        engine.values<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
    return std::ranges::none_of(numerics, is_unfit) &&
           std::ranges::count(behavior, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

class PlannedConvolution {
public:
    PlannedConvolution(Descriptor plan, int64_t workspace_size, const Epilogue& epilogue)
        : plan_(std::move(plan)), has_workspace_(workspace_size > 0) {
        if (epilogue.bias) {
            ids_.push_back(kBias);
        }
        if (epilogue.residual) {
            ids_.push_back(kResidual);
        }
    }

    void operator()(const Addresses& at, Queue& queue) const {
        const std::array identity{serial_,
                                  word_of(at.inputs[0]),
                                  word_of(at.inputs[1]),
                                  word_of(at.inputs[2]),
                                  word_of(at.inputs[3]),
                                  word_of(at.output),
                                  word_of(at.scratch)};
        queue.call(identity, [&](cudaStream_t stream) { enqueue(at, queue.cudnn().get(), stream); });
    }

    void enqueue(const Addresses& at, cudnnHandle_t handle, cudaStream_t stream) const {
        AxisVector<const void*> addresses;
        for (const int64_t id : ids_) {
            addresses.push_back(id == kOutput ? at.output : at.inputs[id - kInput]);
        }
        Descriptor operands(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
        operands.set_all<const void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, addresses)
            .set_all<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids_)
            .set<const void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, has_workspace_ ? workspace_in(at.scratch) : nullptr)
            .finalize();
        check(cudnnSetStream(handle, stream), "take a stream");
        const std::lock_guard lock(*mutex_);
        check(cudnnBackendExecute(handle, plan_.get(), operands.get()), "convolve");
    }

private:
    Descriptor plan_;
    std::uint64_t serial_ = new_serial();
    bool has_workspace_;
    Shape ids_{kInput, kFilters, kOutput};

    /// Two threads must not queue one plan at once.
    std::shared_ptr<std::mutex> mutex_ = std::make_shared<std::mutex>();
};

struct EngineSearch {
    cudnnHandle_t handle;
    const Descriptor& graph;
    const Epilogue& epilogue;
    bool allows_tensor_cores;

    [[nodiscard]] std::optional<Job> first_fit(cudnnBackendHeurMode_t mode) const {
        Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
        heuristic.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph).set(CUDNN_ATTR_ENGINEHEUR_MODE, mode);
        if (!heuristic.try_finalize()) {
            return std::nullopt;
        }
        for (const Descriptor& configuration :
             heuristic.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, kMostEngines)) {
            if (std::optional<Job> job = job_for(configuration)) {
                return job;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Job> job_for(const Descriptor& configuration) const {
        const std::vector engines =
            configuration.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
        if (engines.empty() || !is_fit(engines.front(), allows_tensor_cores)) {
            return std::nullopt;
        }
        Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        plan.link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration).set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle);
        if (!plan.try_finalize()) {
            return std::nullopt;
        }
        const int64_t workspace_size = plan.values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 1).at(0);
        if (workspace_size > kWorkspaceLimit) {
            return std::nullopt;
        }
        return Job{PlannedConvolution(plan, workspace_size, epilogue), workspace_room(workspace_size)};
    }
};

std::optional<Job> search(cudnnHandle_t handle, const ConvolutionShape& shape, const Epilogue& epilogue, bool tf32) {
    const std::optional<Descriptor> graph = operation_graph(handle, shape, epilogue);
    if (!graph) {
        return std::nullopt;
    }
    const EngineSearch engines{handle, *graph, epilogue, tf32 || shape.input.type != ElementType::kFloat32};
    std::optional<Job> job = engines.first_fit(CUDNN_HEUR_MODE_A);
    // A quick engine and a further pass are better than a slow engine that fuses.
    return job || !epilogue.is_empty() ? job : engines.first_fit(CUDNN_HEUR_MODE_FALLBACK);
}

std::vector<int64_t> key_of(const ConvolutionShape& shape, const Epilogue& epilogue) {
    std::vector<int64_t> key{static_cast<int64_t>(shape.input.type), epilogue.bias.has_value(),
                             epilogue.residual.has_value()};
    const Shape weights = shape.weight_shape();
    for (size_t axis = 0; axis < shape.input.rank(); ++axis) {
        key.insert(key.end(), {shape.input.shape[axis], weights[axis]});
    }
    for (const WindowAxis& axis : shape.window) {
        key.insert(key.end(), {axis.stride, axis.dilation, axis.pad_begin, axis.pad_end});
    }
    return key;
}

}  // namespace

cudnnContext* CudnnHandle::get() {
    if (handle_ == nullptr) {
        cudnnHandle_t created = nullptr;
        check(cudnnCreate(&created), "start");
        handle_.reset(created, cudnnDestroy);
    }
    return handle_.get();
}

std::optional<Job> Cudnn::plan(const ConvolutionShape& shape, const Epilogue& epilogue) {
    // An engine that keeps NaN through a ReLU has the note STRICT_NAN_PROP. None of those on tensor cores does.
    if (epilogue.activation.kind != UnaryKind::kIdentity) {
        return std::nullopt;
    }
    const std::vector<int64_t> key = key_of(shape, epilogue);
    const std::lock_guard lock(mutex_);
    if (const std::optional<Job>* job = known_.find(key)) {
        return *job;
    }
    const DeviceScope scope(device_);
    return known_.remember(key, search(handle_.get(), shape, epilogue, use_tf32_));
}

}  // namespace sardonyx::cuda
