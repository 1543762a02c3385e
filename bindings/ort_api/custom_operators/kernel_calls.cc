#include "bindings/ort_api/custom_operators/kernel_calls.h"

#include <cstdio>
#include <utility>

#include "bindings/ort_api/environments.h"
#include "bindings/ort_api/table.h"
#include "bindings/ort_api/type_info.h"

namespace sardonyx::ort {
namespace {

/// ONNX Runtime's kernels have no use for the logger of a session but to print.
struct KernelLogger {};

constexpr KernelLogger kLogger;

template <typename Void>
Tensor borrow_numbers(const CustomOperand<Void>& operand) {
    // Kernels read their inputs through the function for mutable data too.
    return Tensor::borrow(operand.type, operand.shape, const_cast<void*>(operand.data),
                          (operand.element_count * bit_width(operand.type) + 7) / 8);
}

Tensor attribute_of(const KernelInfo& info, std::string_view name) {
    const std::optional<Tensor> value = info.node->attribute(name);
    if (!value) {
        refuse("there is no attribute '" + std::string(name) + "'");
    }
    return *value;
}

template <typename T>
T scalar_attribute(const KernelInfo& info, std::string_view name) {
    const Tensor value = attribute_of(info, name);
    require(value.shape().empty(), "the attribute is a list");
    return value.values<T>().front();
}

/// Without a buffer, it only tells the length.
template <typename T>
void list_attribute(const KernelInfo& info, std::string_view name, T* buffer, std::size_t& length) {
    const Tensor value = attribute_of(info, name);
    const std::span<const T> elements = value.values<T>();
    const std::size_t capacity = std::exchange(length, elements.size());
    if (buffer != nullptr) {
        require(capacity >= length, "the buffer is too small");
        std::ranges::copy(elements, buffer);
    }
}

std::unique_ptr<TypeInfo> type_of_operand(ElementType type) {
    require(type != ElementType::kUndefined, "the node has no such operand");
    return std::make_unique<TypeInfo>(ValueKind::kTensor, TensorInfo{.type = type});
}

void define_attributes(Table& api) {
    api.define<"KernelInfoGetAttribute_float", scalar_attribute<float>>();
    api.define<"KernelInfoGetAttribute_int64", scalar_attribute<std::int64_t>>();
    api.define<"KernelInfoGetAttribute_string">(
        [](const KernelInfo& info, std::string_view name, char* buffer, std::size_t& size) {
            copy_to_buffer(scalar_attribute<std::string>(info, name), buffer, size);
        });
    api.define<"KernelInfoGetAttributeArray_float", list_attribute<float>>();
    api.define<"KernelInfoGetAttributeArray_int64", list_attribute<std::int64_t>>();
    api.define<"KernelInfoGetAttribute_tensor">([](const KernelInfo& info, std::string_view name, Allocator* /*any*/) {
        return std::make_unique<ClientValue>(attribute_of(info, name));
    });
}

template <std::string CustomOperator::Declaration::* field>
void copy_declared(const KernelInfo& info, char* buffer, std::size_t& size) {
    copy_to_buffer(info.declaration.*field, buffer, size);
}

void define_kernel_info(Table& api) {
    api.define<"CopyKernelInfo">([](const KernelInfo& info) { return std::make_unique<KernelInfo>(info); });
    api.define_release<KernelInfo>("ReleaseKernelInfo");
    api.define<"KernelInfo_GetInputCount">([](const KernelInfo& info) { return info.node->input_count(); });
    api.define<"KernelInfo_GetOutputCount">([](const KernelInfo& info) { return info.node->output_count(); });
    api.define<"KernelInfo_GetInputTypeInfo">(
        [](const KernelInfo& info, std::size_t index) { return type_of_operand(info.node->input_type(index)); });
    api.define<"KernelInfo_GetOutputTypeInfo">(
        [](const KernelInfo& info, std::size_t index) { return type_of_operand(info.output_types.at(index)); });
    api.define<"KernelInfo_GetOperatorType", copy_declared<&CustomOperator::Declaration::name>>();
    api.define<"KernelInfo_GetOperatorDomain", copy_declared<&CustomOperator::Declaration::domain>>();
    api.define<"KernelInfo_GetOperatorSinceVersion">(
        [](const KernelInfo& info) { return static_cast<int>(info.declaration.since_version); });
    // Kernels want it for their messages, in front of which the engine puts the real name.
    api.define<"KernelInfo_GetNodeName", copy_declared<&CustomOperator::Declaration::name>>();
    api.define<"KernelInfoGetConstantInput_tensor">(
        [](const KernelInfo& /*info*/, std::size_t /*index*/, int& is_constant) -> const ClientValue* {
            is_constant = 0;
            return nullptr;
        });
    api.define<"KernelInfoGetAllocator">([](const KernelInfo& /*info*/, int /*kind*/) { return &default_allocator(); });
}

void run_in_parallel(const KernelContext& context, void (*task)(void* argument, std::size_t index), std::size_t count,
                     std::size_t /*batches*/, void* argument) {
    constexpr std::int64_t kWorthAThread = 1'000'000;
    context.call().parallel_for(static_cast<std::int64_t>(count), kWorthAThread,
                                [&](std::int64_t begin, std::int64_t end) {
                                    for (std::int64_t index = begin; index < end; ++index) {
                                        given(task)(argument, static_cast<std::size_t>(index));
                                    }
                                });
}

void define_kernel_context(Table& api) {
    api.define<"KernelContext_GetInputCount">(
        [](const KernelContext& context) { return context.node().input_count(); });
    api.define<"KernelContext_GetOutputCount">(
        [](const KernelContext& context) { return context.node().output_count(); });
    api.define<"KernelContext_GetInput">(
        [](KernelContext& context, std::size_t index) { return context.input(index); });
    api.define<"KernelContext_GetOutput">(
        [](KernelContext& context, std::size_t index, const std::int64_t* sizes, std::size_t rank) {
            return context.output(index, array_of(sizes, rank));
        });
    api.define<"KernelContext_GetGPUComputeStream">([](const KernelContext& /*context*/) -> void* { return nullptr; });
    api.define<"KernelContext_GetAllocator">([](const KernelContext& /*context*/, const MemoryInfo& memory) {
        require(memory.device() == Device(), "custom operators run on the host");
        return &default_allocator();
    });
    api.define<"KernelContext_ParallelFor", run_in_parallel>();
}

void define_logging(Table& api) {
    api.define<"KernelInfo_GetLogger">([](const KernelInfo& /*info*/) { return &kLogger; });
    api.define<"KernelContext_GetLogger">([](const KernelContext& /*context*/) { return &kLogger; });
    api.define<"Logger_GetLoggingSeverityLevel">(
        [](const KernelLogger& /*logger*/) { return static_cast<int>(LogLevel::kWarning); });
    api.define<"Logger_LogMessage">([](const KernelLogger& /*logger*/, int level, std::string_view message) {
        if (log_level_from(level) >= LogLevel::kWarning) {
            std::fprintf(stderr, "custom operator: %.*s\n", static_cast<int>(message.size()), message.data());
        }
    });
}

}  // namespace

const ClientValue* KernelContext::input(std::size_t index) {
    const CustomInput operand = call_.input(index);
    if (operand.type == ElementType::kUndefined) {
        return nullptr;
    }
    std::optional<ClientValue>& value = inputs_[index];
    if (!value && operand.type == ElementType::kString) {
        Tensor copy(operand.type, operand.shape);
        std::ranges::copy(operand.values<std::string>(), copy.mutable_values<std::string>().begin());
        value.emplace(copy);
    }
    return value ? &*value : &value.emplace(borrow_numbers(operand));
}

ClientValue* KernelContext::output(std::size_t index, std::span<const std::int64_t> shape) {
    if (index >= outputs_.size()) {
        return nullptr;
    }
    std::optional<ClientValue>& value = outputs_[index];
    if (value) {
        require(std::ranges::equal(value->tensor().shape(), shape), "the output already has another shape");
        return &*value;
    }
    const CustomOutput operand = call_.allocate_output(index, shape);
    return &value.emplace(operand.type == ElementType::kString ? Tensor(operand.type, shape) : borrow_numbers(operand));
}

void KernelContext::finish() {
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
        const std::optional<ClientValue>& value = outputs_[index];
        if (value && info_.output_types[index] == ElementType::kString) {
            std::ranges::move(Tensor(value->tensor()).mutable_values<std::string>(),
                              call_.output(index).values<std::string>().begin());
        }
    }
}

void define_kernel_calls(Table& api) {
    define_attributes(api);
    define_kernel_info(api);
    define_kernel_context(api);
    define_logging(api);
}

}  // namespace sardonyx::ort
