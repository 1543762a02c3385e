#include "kernels/cuda/gemm/epilogue.h"

#include <utility>

#include "kernels/cuda/elementwise/elementwise.h"

namespace sardonyx::cuda {
namespace {

/// Its inputs are the product, the bias, and the residual or the gate.
Job further_pass(const Geometry& product, const Epilogue& epilogue, const Geometry& output) {
    ElementwiseProgram program;
    if (epilogue.bias) {
        program.emplace_back(BinaryStep{BinaryKind::kAdd, 1});
    }
    if (epilogue.residual) {
        program.emplace_back(BinaryStep{BinaryKind::kAdd, 2});
    }
    program.emplace_back(epilogue.activation);
    if (epilogue.gate) {
        program.emplace_back(BinaryStep{BinaryKind::kMultiply, 2});
    }
    const Geometry operand = epilogue.residual.value_or(epilogue.gate.value_or(Geometry()));
    return run_program(program, std::array{product, epilogue.bias.value_or(Geometry()), operand}, output);
}

}  // namespace

std::optional<Job> plan_with_epilogue(const Geometry& product, const Epilogue& epilogue, const Geometry& output,
                                      ProductPlanner plan) {
    const bool fills_output = same_placement(product, output);
    if (fills_output && !epilogue.gate && (!epilogue.residual || same_placement(*epilogue.residual, product))) {
        if (std::optional<Job> fused = plan(epilogue); fused || epilogue.is_empty()) {
            return fused;
        }
    }
    std::optional<Job> job = plan({});
    if (!job) {
        return std::nullopt;
    }
    const size_t offset = fills_output ? 0 : job->reserve(product.byte_size());
    job->run = [=, multiply = std::move(job->run), finish = further_pass(product, epilogue, output).run](
                   const Addresses& at, Queue& queue) {
        void* result = fills_output ? at.output : at.scratch + offset;
        // Further inputs, such as the scales of quantised weights, belong to the factors.
        Addresses factors = at.with(at.inputs, result);
        factors.inputs[2] = factors.inputs[3] = nullptr;
        multiply(factors, queue);
        finish(at.with({result, at.inputs[2], at.inputs[3]}, at.output), queue);
    };
    return job;
}

Job with_prepared_input(Job job, size_t index, const Job& preparation, size_t size) {
    const size_t offset = job.reserve(size);
    job.run = [=, prepare = preparation.run, run = std::move(job.run)](Addresses at, Queue& queue) {
        prepare(at.with({at.inputs[index]}, at.scratch + offset), queue);
        at.inputs[index] = at.scratch + offset;
        run(at, queue);
    };
    return job;
}

}  // namespace sardonyx::cuda
