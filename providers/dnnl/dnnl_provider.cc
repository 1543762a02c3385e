// The `dnnl` provider: which nodes it takes, and how it starts.

#include <algorithm>
#include <array>
#include <map>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "providers/dnnl/kernel_entry.h"
#include "providers/dnnl/post_ops.h"
#include "providers/dnnl/product_shapes.h"
#include "providers/dnnl/sample_call.h"
#include "providers/plugin.h"

namespace sardonyx::onednn {
namespace {

/// An epilogue takes an activation only once that is one node, and attention has to be whole before its products are
/// offered, or `cpu` could never fuse it.
constexpr std::array<std::string_view, 9> kWantedFusions{
    "Conv",      "MatMul", "Gelu", "HardSigmoid", "HardSwish", "LayerNormalization", "RMSNormalization",
    "Attention", "Swish"};

/// Each of oneDNN's instruction sets has the bits of those that it includes.
bool processor_has(dnnl::cpu_isa set) {
    const auto bits = static_cast<unsigned>(set);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

bool processor_has_bfloat16() {
    return processor_has(dnnl::cpu_isa::avx512_core_bf16) || processor_has(dnnl::cpu_isa::avx2_vnni_2);
}

bool processor_has_vnni() {
    return processor_has(dnnl::cpu_isa::avx512_core_vnni) || processor_has(dnnl::cpu_isa::avx2_vnni);
}

bool runs_optimized(const KernelEntry& entry, const Inference& call) {
    for (size_t index = 0; index < call.input_count(); ++index) {
        if (call.has(index) && product(call.shape(index)) == 0) {
            return false;
        }
    }
    try {
        return is_optimized(entry.choose(call));
    } catch (const dnnl::error&) {
        return false;  // It cannot even describe the shapes.
    }
}

std::optional<std::string> quantization_refusal(const Node& node) {
    if (!processor_has_vnni()) {
        return "this processor lacks VNNI, without which oneDNN's int8 sums saturate";
    }
    const Edge& zero_points = *node.input(kWeightZeroPointsInput);
    const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
    if (node.input(1)->facts.type != ElementType::kInt8 || !zero_points.is_constant() ||
        !std::ranges::all_of(to_integers(zero_points.constant()), is_zero)) {
        return "oneDNN has fast code only for int8 weights whose zero point is 0";
    }
    return std::nullopt;
}

bool residual_surely_fits(const Node& node) {
    if (node.input(kEpilogueInput) == nullptr) {
        return true;
    }
    const std::vector<const Facts*> inputs = input_facts(node);
    const std::optional<Dims>& output = node.output()->facts.shape;
    return output && shape_without_residual(Inference(node, inputs)) == output;
}

std::optional<std::string> type_refusal(const Node& node) {
    if (is_quantized(node)) {
        return quantization_refusal(node);
    }
    if (const WeightFormat format = product_form(node).weights; format != WeightFormat::kPlain) {
        return fmt::format("it has no kernel for weights of the format {}", name_of(format));
    }
    const ElementType type = data_type_of(node);
    if (type == ElementType::kBFloat16 && processor_has_bfloat16()) {
        // `cpu` has no bfloat16 kernel to step in with once the shapes are seen.
        return residual_surely_fits(node) ? std::nullopt
                                          : std::optional("its bfloat16 residual may be larger than its product");
    }
    if (type != ElementType::kFloat32) {
        return fmt::format("oneDNN does not compute in {} on this processor", type_name(type));
    }
    return std::nullopt;
}

class DnnlProvider final : public Provider {
public:
    DnnlProvider() {
        for (const auto family : {product_entries, layer_entries}) {
            for (const KernelEntry& entry : family()) {
                entries_.emplace(entry.op, entry);
            }
        }
    }

    [[nodiscard]] ElementType working_type(const Node& node, ElementType type) const override {
        const bool widens = type == ElementType::kFloat16 || (type == ElementType::kBFloat16 && refusal(node));
        return widens && entries_.contains(node.op().name) && !product_form(node).has_blocks() ? ElementType::kFloat32
                                                                                               : type;
    }

    [[nodiscard]] bool wants_fused(std::string_view op, ElementType type) const override {
        return (type == ElementType::kFloat32 || (type == ElementType::kBFloat16 && processor_has_bfloat16())) &&
               std::ranges::find(kWantedFusions, op) != kWantedFusions.end();
    }

    [[nodiscard]] bool wants_program(std::string_view /*op*/, const ElementwiseProgram& program) const override {
        return post_ops_of(program).has_value();
    }

    [[nodiscard]] std::optional<Layout> fixed_layout(const Node& node, size_t rank) const override {
        return entries_.at(node.op().name).access.layout(rank);
    }

    [[nodiscard]] std::optional<std::string> refusal(const Node& node) const override {
        const auto entry = entries_.find(node.op().name);
        if (entry == entries_.end()) {
            return "it takes only convolutions, products, average pooling and normalisation";
        }
        if (std::optional<std::string> reason = type_refusal(node)) {
            return reason;
        }
        const SampleCall sample(node);
        if (sample.get() == nullptr) {
            return "too little is known of its shapes";
        }
        if (!runs_optimized(entry->second, *sample.get())) {
            return "oneDNN has only reference code for these shapes and attributes, or none";
        }
        return std::nullopt;
    }

    [[nodiscard]] Kernel bind(const Node& node, WeightPacker* packer) const override {
        const KernelEntry& entry = entries_.at(node.op().name);
        Kernel kernel = entry.bind(entry, node, *packer);
        if (data_type_of(node) != ElementType::kBFloat16) {
            kernel.accepts = [&entry, threads = packer->pool().thread_count()](const Inference& call) {
                plan_for_threads(threads);
                return runs_optimized(entry, call);
            };
        }
        return kernel;
    }

private:
    std::map<std::string_view, KernelEntry> entries_;
};

std::unique_ptr<Provider> create(OptionReader& options, const Logger& /*logger*/) {
    options.ignore({"use_arena"});
    // The loader may have found another oneDNN than the one that this library was built with.
    const dnnl::version_t& version = *dnnl::version();
    if (version.cpu_runtime != DNNL_RUNTIME_THREADPOOL || version.minor < DNNL_VERSION_MINOR) {
        fail(
            ErrorCode::kProviderUnavailable,
            "the libdnnl.so.3 in this process is version {}.{} {} thread pool support, but the dnnl provider needs the "
            "threadpool build of {}.{} or later. Take the other one out of LD_LIBRARY_PATH, or do not load it first",
            version.major, version.minor, version.cpu_runtime == DNNL_RUNTIME_THREADPOOL ? "with" : "without",
            DNNL_VERSION_MAJOR, DNNL_VERSION_MINOR);
    }
    return std::make_unique<DnnlProvider>();
}

}  // namespace
}  // namespace sardonyx::onednn

const sardonyx::ProviderEntry* sardonyx_provider_entry() {
    static const sardonyx::ProviderEntry kEntry{sardonyx::kBuildIdentity, sardonyx::onednn::create};
    return &kEntry;
}
