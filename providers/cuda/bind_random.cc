// Operators that draw random numbers. Each node has a stream of its own, which goes on from one run to the next.

#include <memory>

#include "graph/ops/math/random.h"
#include "kernels/common/random_bits.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/random/random_numbers.h"
#include "kernels/cuda/status.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

/// The word of the device's memory that holds the next place of a stream.
class ResidentPlace {
public:
    ResidentPlace(CudaDevice& device, std::uint64_t first)
        : device_(device.shared_from_this()), memory_(device.allocate(sizeof(first))) {
        const DeviceScope scope(device.settings().traits.index);
        const std::unique_ptr<Stream> stream = device.make_stream();
        stream->upload(&first, memory_.get(), sizeof(first));
        stream->synchronize();
    }

    [[nodiscard]] RandomPlace get() const { return {reinterpret_cast<decltype(RandomPlace::next)>(memory_.get())}; }

private:
    std::shared_ptr<CudaDevice> device_;  // It must outlive the memory.
    Allocation memory_;
};

Kernel bind_distribution(const BindRequest& request) {
    const auto random = request.node.parameters.as<RandomParameters>();
    const auto place = request.packer != nullptr
                           ? std::make_shared<ResidentPlace>(request.device, first_random_place(random.seed))
                           : nullptr;
    return kernel_of({kRowMajor}, kRowMajor, [random, place](const Signature& signature) {
        return signature.node.is("RandomNormal")
                   ? draw_normal(place->get(), signature.output, random.mean, random.scale)
                   : draw_uniform(place->get(), signature.output, random.low, random.high);
    });
}

}  // namespace

std::vector<KernelEntry> random_entries() {
    return {
        {"RandomNormal", bind_distribution, is_device_float},
        {"RandomUniform", bind_distribution, is_device_float},
    };
}

}  // namespace sardonyx::cuda
