#include "providers/cuda/product_operands.h"

#include <utility>

#include "graph/ops/products/product_form.h"
#include "kernels/cuda/elementwise/elementwise.h"

namespace sardonyx::cuda {

Epilogue epilogue_of(const Signature& signature, size_t axes_behind) {
    Epilogue epilogue;
    if (signature.has(kBiasInput)) {
        Shape shape(axes_behind + 1, 1);
        shape[0] = signature.inputs[kBiasInput].element_count();
        epilogue.bias = Geometry::dense(signature.output.type, shape);
    }
    const EpilogueStages stages = EpilogueStages::of(product_form(signature.node).epilogue).value();
    if (signature.has(kEpilogueInput)) {
        (stages.has_gate ? epilogue.gate : epilogue.residual) = signature.inputs[kEpilogueInput];
    }
    epilogue.activation = stages.activation;
    return epilogue;
}

Job with_weights_at(const void* packed, Job job) {
    job.run = [packed, run = std::move(job.run)](Addresses at, Queue& queue) {
        at.inputs[kWeightsInput] = packed;
        run(at, queue);
    };
    return job;
}

const char* unsupported_form(const Node& node) {
    const ProductForm& form = product_form(node);
    if (form.weights != WeightFormat::kPlain) {
        return "with weights of that format";
    }
    return can_apply(form.epilogue) ? nullptr : "with that epilogue";
}

bool can_apply(const ElementwiseProgram& epilogue) {
    const std::optional<EpilogueStages> stages = EpilogueStages::of(epilogue);
    return stages && !(stages->has_gate && stages->has_residual) && !stages->coding &&
           is_activation(stages->activation.kind);
}

}  // namespace sardonyx::cuda
