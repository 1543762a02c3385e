#include "kernels/cuda/elementwise/programs.cuh"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/elementwise/epilogue_pass.h"

namespace sardonyx::cuda {
namespace {

template <typename Kernel>
Job job_over_pieces(const Kernel& kernel) {
    return job_of(kernel, {blocks_for(kernel.pieces.count(), Kernel::kThreads * Kernel::kPieces), Kernel::kThreads});
}

template <typename T>
Job interpret(const ElementwiseProgram& program, std::span<const Geometry> inputs, const Geometry& output) {
    ProgramPass<T> pass{.read_count = 1};
    std::array<Geometry, kMaxProgramInputs + 1> tensors{output};
    std::array<size_t, kMaxProgramInputs> places{};  // Of each input among the tensors, or zero if it is not read.
    size_t count = 1;
    const auto note_read = [&](size_t input) {
        if (places.at(input) == 0) {
            tensors[count] = inputs[input].broadcast_to(output.shape);
            places[input] = count++;
        }
    };
    note_read(0);
    for (const ElementwiseStep& step : program) {
        if (const auto* binary = std::get_if<BinaryStep>(&step)) {
            const bool commutes = binary->kind == BinaryKind::kAdd || binary->kind == BinaryKind::kMultiply;
            note_read(binary->input);
            pass.reads[pass.read_count++] = static_cast<std::uint8_t>(binary->input);
            ProgramStep& added = pass.steps[pass.step_count++];
            added.binary = binary->kind;
            added.is_binary = true;
            added.is_input_first = binary->is_input_first && !commutes;
        } else if (const auto& function = std::get<UnaryFunction>(step); function.kind != UnaryKind::kIdentity) {
            pass.steps[pass.step_count++].unary = function;
        }
    }

    align_axes(std::span(tensors).first(count));
    pass.pieces = Pieces(tensors[0].shape, pass.kLanes);
    pass.output = Locator(tensors[0], pass.kLanes);
    for (size_t input = 0; input < places.size(); ++input) {
        if (places[input] != 0) {
            pass.inputs[input] = Locator(tensors[places[input]], pass.kLanes);
        }
    }
    return job_over_pieces(pass);
}

template <typename From, typename To>
Job cast(const Geometry& input, const Geometry& output) {
    constexpr int kLanes = FloatCast<From, To>::kLanes;
    std::array tensors{output, input};
    align_axes(tensors);
    return job_over_pieces(FloatCast<From, To>{Pieces(tensors[0].shape, kLanes), Locator(tensors[0], kLanes),
                                               Locator(tensors[1], kLanes)});
}

}  // namespace

bool can_interpret(const ElementwiseProgram& program) {
    const auto is_known = [](const ElementwiseStep& step) {
        const auto* binary = std::get_if<BinaryStep>(&step);
        return binary != nullptr ? binary->input < kMaxProgramInputs : std::holds_alternative<UnaryFunction>(step);
    };
    return program.size() <= kMaxProgramSteps && std::ranges::all_of(program, is_known);
}

Job run_program(const ElementwiseProgram& program, std::span<const Geometry> inputs, const Geometry& output) {
    require(can_interpret(program), "the program is too long, or quantises");
    if (std::optional<Job> job = run_as_epilogue(program, inputs, output)) {
        return *std::move(job);
    }
    return with_float_type(output.type, [&]<typename T>() { return interpret<T>(program, inputs, output); });
}

std::optional<Job> cast_floats(const Geometry& input, const Geometry& output) {
    using enum ElementType;
    if (input.type == kFloat32 && (output.type == kFloat16 || output.type == kBFloat16)) {
        return output.type == kFloat16 ? cast<float, __half>(input, output) : cast<float, __nv_bfloat16>(input, output);
    }
    if (output.type == kFloat32 && (input.type == kFloat16 || input.type == kBFloat16)) {
        return input.type == kFloat16 ? cast<__half, float>(input, output) : cast<__nv_bfloat16, float>(input, output);
    }
    return std::nullopt;
}

}  // namespace sardonyx::cuda
