#pragma once

#include <optional>

#include "core/logger.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/libraries/blas.h"
#include "kernels/cuda/libraries/cudnn_convolutions.h"
#include "kernels/cuda/status.h"
#include "providers/accelerator.h"

namespace sardonyx::cuda {

struct DeviceSettings {
    DeviceTraits traits;
    bool use_tf32 = false;
    SplitPolicy split_policy;
    bool overlaps_launches = false;
    bool allows_graphs = true;
    bool demands_graphs = false;  ///< Even where capturing one would disturb the process's other users of the GPU.

    /// The stream on which the caller wants all work. Null is CUDA's default stream.
    std::optional<CUstream_st*> user_stream;

    Logger logger;
};

/// One GPU as a session uses it, with the libraries that plan work for it.
class CudaDevice final : public Accelerator, public std::enable_shared_from_this<CudaDevice> {
public:
    explicit CudaDevice(const DeviceSettings& settings)
        : settings_(settings),
          blas_(settings.traits.index, settings.use_tf32, settings.split_policy),
          cudnn_(settings.traits.index, settings.use_tf32) {}

    ~CudaDevice() override;

    [[nodiscard]] Device device() const override { return {Device::Kind::kCuda, settings_.traits.index}; }
    [[nodiscard]] std::unique_ptr<Stream> make_stream() override;
    void synchronize() override;
    [[nodiscard]] std::optional<DeviceLimits> limits() const override;
    [[nodiscard]] Routine strided_copy(const Geometry& source, const Geometry& destination) const override;

    [[nodiscard]] const DeviceSettings& settings() const { return settings_; }
    [[nodiscard]] Blas& blas() { return blas_; }
    [[nodiscard]] Cudnn& cudnn() { return cudnn_; }

private:
    std::byte* acquire(size_t size) override;
    void release(std::byte* memory, size_t size) noexcept override;

    /// First, so that the libraries end on this device, whichever thread destroys it.
    std::optional<DeviceScope> closing_;

    DeviceSettings settings_;
    Blas blas_;
    Cudnn cudnn_;
};

}  // namespace sardonyx::cuda
