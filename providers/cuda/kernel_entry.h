#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "kernels/common/elementwise_program.h"
#include "providers/cuda/cuda_device.h"
#include "providers/weight_packer.h"

// What ties operators to the kernels in `kernels/cuda`.

namespace sardonyx::cuda {

struct BindRequest {
    const Node& node;
    CudaDevice& device;
    WeightPacker* packer;  ///< Null when only the layout of the output is wanted.
};

struct KernelEntry {
    std::string_view op;
    /// The one kernel that serves every node, or what makes a node's own.
    std::variant<Kernel, Kernel (*)(const BindRequest&)> kernel;

    /// Must hold for the type of the data and for that of the output.
    bool (*takes)(ElementType);

    /// Words that follow the operator's name in a refusal, such as "with antialiasing", or null if the node is taken.
    const char* (*unsupported_form)(const Node&) = nullptr;
};

/// A float of up to 32 bits, bool, or an integer that int64 holds.
bool is_device_number(ElementType type);

/// Whether the products can apply this epilogue.
bool can_apply(const ElementwiseProgram& epilogue);

/// Whether it ends in a coding, which a product of codes can apply to its sums.
bool requantizes_in_registers(const ElementwiseProgram& epilogue);

/// The job gets the first of the node's inputs, in their order.
Routine routine_of(Job job, std::vector<size_t> overwritable_inputs = {});

/// A kernel whose routine is the job that `plan` makes.
Kernel kernel_of(std::vector<Access> inputs, Access output, std::function<Job(const Signature&)> plan,
                 std::vector<size_t> overwritable_inputs = {});

/// The geometry of an input, which has no type if it is omitted.
Geometry optional_input(const Signature& signature, size_t index);

std::vector<KernelEntry> convolution_entries();
std::vector<KernelEntry> decoding_entries();
std::vector<KernelEntry> elementwise_entries();
std::vector<KernelEntry> matmul_entries();
std::vector<KernelEntry> movement_entries();
std::vector<KernelEntry> quantization_entries();
std::vector<KernelEntry> random_entries();
std::vector<KernelEntry> reduction_entries();
std::vector<KernelEntry> resampling_entries();
std::vector<KernelEntry> signal_entries();

/// For a MatMul or a Conv of 8-bit codes, in place of the entry of its operator.
const KernelEntry& integer_product_entry();

}  // namespace sardonyx::cuda
