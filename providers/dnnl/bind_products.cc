// Matrix products and convolutions.

#include <array>
#include <cstring>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "core/tensor/tensor_elements.h"
#include "providers/dnnl/kernel_entry.h"
#include "providers/dnnl/product_shapes.h"
#include "providers/dnnl/sample_call.h"

namespace sardonyx::onednn {
namespace {

/// A constant in the layout that oneDNN chose for the node's likely shapes.
struct PackedWeights {
    MemoryDescription plain;
    MemoryDescription packed;
    const void* data;
};

void reorder_now(const MemoryDescription& from, const void* source, const MemoryDescription& to, void* destination,
                 ThreadPool& pool) {
    const Primitive reorder = Primitive::reorder(from, to, pool.thread_count());
    std::vector<std::byte> scratch(reorder.scratch_size());
    reorder.run(std::array<const void*, 2>{source, destination}, scratch.data(), pool);
}

std::string form_name(MemoryDescription plain, MemoryDescription packed) {
    std::string form = "oneDNN ";
    for (const std::vector<std::uint8_t>& bytes : {plain.get_blob(), packed.get_blob()}) {
        form.append(bytes.begin(), bytes.end());
    }
    return form;
}

/// A stack of matrices is left as it is, because oneDNN's view of it depends on the other operand.
std::optional<PackedWeights> pack_weights(const Node& node, WeightPacker& packer) {
    const Edge& weights = *node.input(1);
    if (!weights.is_constant() || (is_matrix_product(node) && weights.facts.rank() > 2)) {
        return std::nullopt;
    }
    const SampleCall sample(node);
    plan_for_threads(packer.pool().thread_count());
    const Choice choice = sample.get() != nullptr ? choose_product(*sample.get()) : Choice();
    if (!choice) {
        return std::nullopt;
    }
    const MemoryDescription plain = plain_weights(*sample.get());
    const MemoryDescription packed = choice.weights_desc();
    const auto pack = [&](std::byte* memory, ThreadPool& pool) {
        reorder_now(plain, aligned(weights.constant()).data(), packed, memory, pool);
    };
    const auto size = static_cast<int64_t>(packed.get_size());
    return PackedWeights{plain, packed, packer.packed<std::byte>(weights, form_name(plain, packed), size, pack)};
}

/// Fills the output with the residual, for the post-op `sum` to find there.
class ResidualCopy {
public:
    ResidualCopy(const Geometry& residual, const Geometry& output)
        : source_(residual.broadcast_to(output.shape).in_order_of(output.nearest_layout())) {}

    void run(const std::byte* residual, std::byte* output, ThreadPool& pool) const {
        const auto size = static_cast<int64_t>(element_size(source_.type));
        const int64_t length = source_.rank() > 0 ? source_.shape.back() : 1;
        const int64_t stride = source_.rank() > 0 ? source_.strides.back() : 1;
        const int64_t piece = stride == 1 ? length : 1;
        pool.parallel_for(source_.element_count() / length, length, [&](WorkRange rows) {
            for (int64_t row = rows.begin; row < rows.end; ++row) {
                const std::byte* first = residual + source_.offset_of(row * length) * size;
                for (int64_t column = 0; column < length; column += piece) {
                    std::memcpy(output + (row * length + column) * size, first + column * stride * size, piece * size);
                }
            }
        });
    }

private:
    Geometry source_;  // With its axes in the order in which the output is stored.
};

class Product {
public:
    Product(const Signature& signature, const std::optional<PackedWeights>& weights)
        : quantized_(is_quantized(signature.node)),
          signed_input_(signature.inputs[0].type == ElementType::kInt8),
          packed_weights_(weights ? weights->data : nullptr),
          primitive_(choose(signature, weights),
                     {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST,
                      quantized_ ? DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC : DNNL_ARG_BIAS},
                     signature.threads) {
        if (signature.has(kEpilogueInput)) {
            residual_.emplace(signature.inputs[kEpilogueInput], signature.output);
        }
    }

    [[nodiscard]] size_t scratch_size() const {
        return reordered_size_ + std::max(primitive_.scratch_size(), reorder_ ? reorder_->scratch_size() : 0);
    }

    void run(const Operands& operands) const {
        const void* weights = packed_weights_ != nullptr ? packed_weights_ : operands.input(1);
        std::byte* scratch = operands.scratch + reordered_size_;
        if (reorder_) {
            reorder_->run(std::array<const void*, 2>{weights, operands.scratch}, scratch, operands.pool);
            weights = operands.scratch;
        }
        if (residual_ && operands.input(kEpilogueInput) != operands.output) {
            residual_->run(operands.input<std::byte>(kEpilogueInput), operands.result<std::byte>(), operands.pool);
        }
        const std::int32_t zero_point = quantized_ ? input_zero_point(operands) : 0;
        const void* bias_or_zero_point = quantized_ ? &zero_point : operands.input(kBiasInput);
        primitive_.run(std::array<const void*, 4>{operands.input(0), weights, operands.output, bias_or_zero_point},
                       scratch, operands.pool);
    }

private:
    /// Takes the weights as they lie if oneDNN has fast code for that. Otherwise each run reorders them.
    Choice choose(const Signature& signature, const std::optional<PackedWeights>& weights) {
        plan_for_threads(signature.threads);
        MemoryDescription held = weights ? weights->packed : plain_weights(signature.call());
        if (Choice direct = choose_product(signature.call(), held); is_optimized(direct)) {
            return direct;
        }
        Choice best = choose_product(signature.call());
        if (best && best.weights_desc() != held) {
            if (quantized_) {
                held = plain_weights(signature.call());
                packed_weights_ = nullptr;
            }
            reorder_ = Primitive::reorder(held, best.weights_desc(), signature.threads);
            reordered_size_ = round_up(best.weights_desc().get_size(), kAlignment);
        }
        return best;
    }

    [[nodiscard]] std::int32_t input_zero_point(const Operands& operands) const {
        return signed_input_ ? *operands.input<std::int8_t>(kDataZeroPointInput)
                             : *operands.input<std::uint8_t>(kDataZeroPointInput);
    }

    bool quantized_;
    bool signed_input_;
    const void* packed_weights_;
    std::optional<Primitive> reorder_;
    size_t reordered_size_ = 0;  // At the start of the scratch memory.
    std::optional<ResidualCopy> residual_;
    Primitive primitive_;  // Last, because choosing it sets the others.
};

Kernel bind_product(const KernelEntry& entry, const Node& node, WeightPacker& packer) {
    const std::optional<PackedWeights> weights = pack_weights(node, packer);
    const Access access = entry.access;
    Kernel kernel{
        {access, kRowMajor, kRowMajor, kAnyStrides, kRowMajor}, access, [weights](const Signature& signature) {
            const Product product(signature, weights);
            return Routine{std::bind_front(&Product::run, product), product.scratch_size(), {kEpilogueInput}};
        }};
    // Packed codes are followed by sums of them, which oneDNN cannot reorder, so the plain ones are kept too.
    if (weights && !is_quantized(node)) {
        kernel.inputs[1] = kUnread;
        kernel.unpack = [weights = *weights, original = geometry_of(node.input(1)->constant())](size_t /*input*/) {
            Tensor plain = Tensor::uninitialized(original.type, original.shape);
            ThreadPool this_thread(1);
            reorder_now(weights.packed, weights.data, weights.plain, plain.mutable_data(), this_thread);
            return plain;
        };
    }
    return kernel;
}

}  // namespace

std::vector<KernelEntry> product_entries() {
    return {
        {"MatMul", kRowMajor, choose_product, bind_product},
        {"Conv", kChannelsLast, choose_product, bind_product},
        {"ConvTranspose", kChannelsLast, choose_product, bind_product},
    };
}

}  // namespace sardonyx::onednn
