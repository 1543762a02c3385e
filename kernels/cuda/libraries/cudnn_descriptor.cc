#include "kernels/cuda/libraries/cudnn_descriptor.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

// NVIDIA's cudnn-frontend headers could replace this class. They link NVRTC, and one convolution through them takes
// half a minute to compile and 590 kB of code.

namespace sardonyx::cuda {
namespace {

bool is_out_of_memory(cudnnStatus_t status) {
    return status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
           status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
}

std::vector<cudnnBackendDescriptor_t> handles_of(std::span<const Descriptor> descriptors) {
    std::vector<cudnnBackendDescriptor_t> handles(descriptors.size());
    std::ranges::transform(descriptors, handles.begin(), &Descriptor::get);
    return handles;
}

}  // namespace

void check(cudnnStatus_t status, const char* action) {
    if (status != CUDNN_STATUS_SUCCESS) {
        std::array<char, 512> detail{};
        cudnnGetLastErrorString(detail.data(), detail.size() - 1);
        fail(is_out_of_memory(status) ? ErrorCode::kOutOfMemory : ErrorCode::kProviderFailure,
             "cuDNN failed to {}: {} {}", action, cudnnGetErrorString(status), std::string_view(detail.data()));
    }
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
    cudnnBackendDescriptor_t created = nullptr;
    check(cudnnBackendCreateDescriptor(type, &created), "make a descriptor");
    state_->descriptor.reset(created);
}

Descriptor& Descriptor::link(cudnnBackendAttributeName_t name, std::span<const Descriptor> others) {
    state_->dependencies.insert(state_->dependencies.end(), others.begin(), others.end());
    return set_all<cudnnBackendDescriptor_t>(name, handles_of(others));
}

Descriptor& Descriptor::finalize() {
    check(cudnnBackendFinalize(get()), "finalise a descriptor");
    return *this;
}

bool Descriptor::try_finalize() {
    const cudnnStatus_t status = cudnnBackendFinalize(get());
    const int category = CUDNN_STATUS_CATEGORY(status);
    const bool is_refusal = category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM ||
                            (category == CUDNN_STATUS_INTERNAL_ERROR && !is_out_of_memory(status));
    if (!is_refusal) {
        check(status, "finalise a descriptor");
    }
    return !is_refusal;
}

std::vector<Descriptor> Descriptor::parts(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                          std::int64_t limit) const {
    // cuDNN fills descriptors that the caller has made.
    std::vector<Descriptor> result;
    for (std::int64_t index = 0; index < limit; ++index) {
        result.emplace_back(type).state_->dependencies.push_back(*this);
    }
    const std::size_t count =
        read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, limit, static_cast<void*>(handles_of(result).data()));
    result.erase(result.begin() + static_cast<std::ptrdiff_t>(count), result.end());
    return result;
}

std::size_t Descriptor::read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::int64_t limit,
                             void* values) const {
    std::int64_t count = 0;
    check(cudnnBackendGetAttribute(get(), name, type, limit, &count, values), "read an attribute");
    return static_cast<std::size_t>(std::clamp<std::int64_t>(count, 0, limit));
}

}  // namespace sardonyx::cuda
