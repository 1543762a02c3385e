// The `openvino` provider: it compiles each group of nodes for one of OpenVINO's devices, and runs it there.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <openvino/runtime/core.hpp>
#include <sstream>

#include "core/fail.h"
#include "core/memory/recycler.h"
#include "optimizer/grouping.h"
#include "providers/openvino/translation.h"
#include "providers/plugin.h"

namespace sardonyx::openvino {
namespace {

ov::Core& core() {
    // One for the process, because it loads the devices' plugins. It is never destroyed, since a session may outlive
    // the static objects.
    static auto* const kCore = new ov::Core;
    return *kCore;
}

/// Any number of runs may use one at once.
class CompiledGroup {
public:
    CompiledGroup(const Graph& body, const std::string& device, const ov::AnyMap& properties)
        : model_(core().compile_model(translate(body), device, properties)) {
        for (const Edge* output : body.outputs()) {
            output_types_.push_back(output->facts.type);
        }
    }

    std::vector<Value> run(std::span<const Value> inputs) {
        const auto borrowed = requests_.borrow();
        ov::InferRequest& request = borrowed->request;
        if (!request) {
            request = model_.create_infer_request();
        }
        for (size_t index = 0; index < inputs.size(); ++index) {
            request.set_input_tensor(index, lend(inputs[index].tensor(), model_.input(index).get_element_type()));
        }
        request.infer();

        std::vector<Value> outputs;
        for (const ElementType type : output_types_) {
            const ov::Tensor result = request.get_output_tensor(outputs.size());
            const ov::Shape& shape = result.get_shape();
            Tensor output = Tensor::uninitialized(type, std::vector<int64_t>(shape.begin(), shape.end()));
            if (output.byte_size() > 0) {
                std::memcpy(output.mutable_data(), result.data(), output.byte_size());
            }
            outputs.emplace_back(output);
        }
        return outputs;
    }

private:
    struct Request {
        ov::InferRequest request;

        /// It keeps its buffers, and every run gives it new inputs.
        void clear() {}
    };

    /// OpenVINO never writes to an input.
    static ov::Tensor lend(const Tensor& tensor, const ov::element::Type& type) {
        const ov::Shape shape(tensor.shape().begin(), tensor.shape().end());
        return tensor.byte_size() > 0 ? ov::Tensor(type, shape, const_cast<void*>(tensor.data()))
                                      : ov::Tensor(type, shape);
    }

    ov::CompiledModel model_;
    std::vector<ElementType> output_types_;
    Recycler<Request> requests_;
};

class OpenVinoProvider final : public Provider {
public:
    explicit OpenVinoProvider(std::string device) : device_(std::move(device)) {}

    // OpenVINO chooses its own types, fusions and layouts.
    [[nodiscard]] ElementType working_type(const Node& /*node*/, ElementType type) const override { return type; }
    [[nodiscard]] bool wants_fused(std::string_view /*op*/, ElementType /*type*/) const override { return false; }
    [[nodiscard]] std::optional<Layout> fixed_layout(const Node& /*node*/, size_t /*rank*/) const override {
        return Layout();
    }

    [[nodiscard]] bool takes_groups() const override { return true; }

    [[nodiscard]] std::optional<std::string> refusal(const Node& node) const override {
        return obstacle_to_translating(node);
    }

    [[nodiscard]] Kernel bind(const Node& node, WeightPacker* packer) const override {
        std::shared_ptr<CompiledGroup> group;
        try {
            group = std::make_shared<CompiledGroup>(body_of(node), device_, properties(packer->pool().thread_count()));
        } catch (const ov::Exception& error) {
            fail(ErrorCode::kProviderFailure, "OpenVINO cannot compile {} for {}: {}", node.origin, device_,
                 error.what());
        }
        return {.compute = [group, &node](std::span<const Value> inputs, ThreadPool& /*pool*/) {
            try {
                return group->run(inputs);
            } catch (const ov::Exception& error) {
                estimate_group_work(node,
                                    inputs);  // It names the member whose shapes do not fit, if that is the cause.
                fail(ErrorCode::kProviderFailure, "OpenVINO failed: {}", error.what());
            }
        }};
    }

private:
    [[nodiscard]] ov::AnyMap properties(int threads) const {
        // Left to itself, it would compute float32 models in 16 bits wherever the device can.
        ov::AnyMap settings{ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY)};
        if (device_ == "CPU") {
            settings.insert({ov::inference_num_threads(threads), ov::hint::enable_cpu_pinning(false)});
            // With AVX-512 FP16 it would round within a float16 operator, such as GELU, and not only its result.
            settings.insert(ov::hint::inference_precision(ov::element::f32));
        }
        return settings;
    }

    std::string device_;
};

/// ONNX Runtime's names may end in a precision, as `CPU_FP32` does. The model's own types are never narrowed.
std::string without_precision(std::string name) {
    for (const std::string_view precision : {"_FP32", "_FP16"}) {
        for (size_t start = name.find(precision); start != std::string::npos; start = name.find(precision)) {
            name.erase(start, precision.size());
        }
    }
    return name;
}

/// `device_id` is a whole name such as `GPU.1`, or a number among the devices of `device_type`.
std::string device_name(OptionReader& options) {
    const std::string type = without_precision(options.text("device_type", "CPU"));
    const std::string id = options.text("device_id", "0");
    const bool is_number = std::ranges::all_of(id, [](char digit) { return digit >= '0' && digit <= '9'; });
    if (!is_number) {
        return without_precision(id);
    }
    return id.empty() || id == "0" ? type : type + "." + id;
}

/// Asks only the plugin of the device's own kind, because starting the others takes long.
bool is_present(const std::string& device) {
    const size_t dot = device.find('.');
    try {
        const std::vector<std::string> ids = core().get_property(device.substr(0, dot), ov::available_devices);
        return dot == std::string::npos ? !ids.empty() : std::ranges::find(ids, device.substr(dot + 1)) != ids.end();
    } catch (const ov::Exception&) {
        return false;
    }
}

/// Narrows a choice such as `AUTO` or `HETERO:GPU,CPU` to the devices that are present. One that leaves a single device
/// becomes that device, which then gets its own settings. Empty if there is none.
std::string among_present(const std::string& name) {
    const size_t colon = name.find(':');
    const std::string policy = name.substr(0, colon);
    if (policy != "AUTO" && policy != "HETERO" && policy != "MULTI") {
        return is_present(name) ? name : "";
    }
    std::vector<std::string> present;
    std::istringstream listed(colon != std::string::npos ? name.substr(colon + 1) : "GPU,CPU");
    for (std::string device; std::getline(listed, device, ',');) {
        if (is_present(device)) {
            present.push_back(device);
        }
    }
    return fmt::format("{}{}", present.size() > 1 ? policy + ":" : "", fmt::join(present, ","));
}

std::unique_ptr<Provider> create(OptionReader& options, const Logger& /*logger*/) {
    const std::string name = device_name(options);
    const std::string device = among_present(name);
    if (device.empty()) {
        fail(ErrorCode::kProviderUnavailable,
             "OpenVINO has no device '{}'. Install its driver, or set the option 'device_id' to one of: {}", name,
             fmt::format("{}", fmt::join(core().get_available_devices(), ", ")));
    }
    return std::make_unique<OpenVinoProvider>(device);
}

}  // namespace
}  // namespace sardonyx::openvino

const sardonyx::ProviderEntry* sardonyx_provider_entry() {
    static const sardonyx::ProviderEntry kEntry{sardonyx::kBuildIdentity, sardonyx::openvino::create};
    return &kEntry;
}
