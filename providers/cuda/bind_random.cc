// Operators that draw random numbers. Each node has a stream of its own, which goes on from one run to the next.

#include <memory>
#include <optional>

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

/// Null when only the layout of the output is wanted.
std::shared_ptr<ResidentPlace> place_for(const BindRequest& request) {
    const std::optional<float> seed = request.node.parameters.as<RandomParameters>().seed;
    return request.packer != nullptr ? std::make_shared<ResidentPlace>(request.device, first_random_place(seed))
                                     : nullptr;
}

Kernel bind_distribution(const BindRequest& request) {
    const auto random = request.node.parameters.as<RandomParameters>();
    return kernel_of({kRowMajor}, kRowMajor, [random, place = place_for(request)](const Signature& signature) {
        return signature.node.is("RandomNormal")
                   ? draw_normal(place->get(), signature.output, random.mean, random.scale)
                   : draw_uniform(place->get(), signature.output, random.low, random.high);
    });
}

/// `cpu` gets the others, and reports those that are out of range.
std::optional<double> valid_constant_ratio(const Node& mask) {
    const std::optional<double> ratio = mask.input(1)->facts.single_number();
    return ratio >= 0 && ratio < 1 ? ratio : std::nullopt;
}

Kernel bind_dropout_mask(const BindRequest& request) {
    const double ratio = valid_constant_ratio(request.node).value();
    return kernel_of({kRowMajor}, kRowMajor, [ratio, place = place_for(request)](const Signature& signature) {
        return draw_mask(place->get(), signature.output.element_count(), ratio);
    });
}

const char* unsupported_dropout_mask(const Node& node) {
    return valid_constant_ratio(node) ? nullptr : "whose ratio is not constant, or out of range";
}

}  // namespace

std::vector<KernelEntry> random_entries() {
    return {
        {"DropoutMask", bind_dropout_mask, is_computable, unsupported_dropout_mask},
        {"RandomNormal", bind_distribution, is_device_float},
        {"RandomUniform", bind_distribution, is_device_float},
    };
}

}  // namespace sardonyx::cuda
