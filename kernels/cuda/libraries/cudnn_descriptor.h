#pragma once

#include <cudnn_graph.h>

#include <span>
#include <vector>

#include "kernels/cuda/status.h"

namespace sardonyx::cuda {

/// Throws `kOutOfMemory` or `kProviderFailure` unless the call succeeded. `action` follows "failed to" in the message.
void check(cudnnStatus_t status, const char* action);

/// How cuDNN names the type of an attribute.
template <typename Value>
extern const cudnnBackendAttributeType_t kAttributeType;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<std::int64_t> = CUDNN_TYPE_INT64;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<float> = CUDNN_TYPE_FLOAT;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<bool> = CUDNN_TYPE_BOOLEAN;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<const void*> = CUDNN_TYPE_VOID_PTR;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<cudnnBackendDescriptor_t> = CUDNN_TYPE_BACKEND_DESCRIPTOR;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<cudnnHandle_t> = CUDNN_TYPE_HANDLE;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<cudnnDataType_t> = CUDNN_TYPE_DATA_TYPE;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<cudnnConvolutionMode_t> = CUDNN_TYPE_CONVOLUTION_MODE;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<cudnnPointwiseMode_t> = CUDNN_TYPE_POINTWISE_MODE;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<cudnnBackendHeurMode_t> = CUDNN_TYPE_HEUR_MODE;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<cudnnBackendNumericalNote_t> = CUDNN_TYPE_NUMERICAL_NOTE;
template <>
inline constexpr cudnnBackendAttributeType_t kAttributeType<cudnnBackendBehaviorNote_t> = CUDNN_TYPE_BEHAVIOR_NOTE;

/// A descriptor of cuDNN's backend API. Copies refer to the same one, which keeps alive those that it was given.
class Descriptor {
public:
    explicit Descriptor(cudnnBackendDescriptorType_t type);

    [[nodiscard]] cudnnBackendDescriptor_t get() const { return state_->descriptor.get(); }

    template <typename Value>
    Descriptor& set_all(cudnnBackendAttributeName_t name, std::span<const Value> values) {
        check(cudnnBackendSetAttribute(get(), name, kAttributeType<Value>, std::ssize(values),
                                       static_cast<const void*>(values.data())),
              "set an attribute");
        return *this;
    }

    template <typename Value>
    Descriptor& set(cudnnBackendAttributeName_t name, Value value) {
        return set_all<Value>(name, {&value, 1});
    }

    Descriptor& link(cudnnBackendAttributeName_t name, std::span<const Descriptor> others);
    Descriptor& link(cudnnBackendAttributeName_t name, const Descriptor& other) { return link(name, {&other, 1}); }

    Descriptor& finalize();

    /// False if cuDNN turns down what it describes, which it does with several different codes.
    [[nodiscard]] bool try_finalize();

    /// Up to `limit` values of an attribute.
    template <typename Value>
    [[nodiscard]] std::vector<Value> values(cudnnBackendAttributeName_t name, std::int64_t limit) const {
        std::vector<Value> result(limit);
        result.resize(read(name, kAttributeType<Value>, limit, result.data()));
        return result;
    }

    /// Up to `limit` descriptors of the given type that an attribute holds. Each keeps this one alive.
    [[nodiscard]] std::vector<Descriptor> parts(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                                std::int64_t limit) const;

private:
    struct State {
        std::vector<Descriptor> dependencies;
        Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor> descriptor;
    };

    std::size_t read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::int64_t limit,
                     void* values) const;

    std::shared_ptr<State> state_;
};

}  // namespace sardonyx::cuda
