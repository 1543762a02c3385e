#include "runtime/custom_libraries/library.h"

#include <dlfcn.h>

#include "core/fail.h"
#include "core/io/input_file.h"
#include "graph/ops/custom.h"
#include "runtime/custom_libraries/context.h"
#include "runtime/custom_libraries/exported_symbols.h"
#include "runtime/custom_libraries/foreign_library.h"
#include "runtime/placement/provider_loader.h"

namespace sardonyx {
namespace {

constexpr const char* kEntryPoint = "sardonyx_register_custom_ops";

using LibraryHandle = std::shared_ptr<void>;

SardonyxOperator checked(const SardonyxOperator& op) {
    require(op.version != 0, "an operator's version must be SARDONYX_CUSTOM_OP_VERSION, not 0");
    if (op.version > SARDONYX_CUSTOM_OP_VERSION) {
        fail(ErrorCode::kNotImplemented, "it is built for version {} of custom_op.h, and this release knows only {}",
             op.version, SARDONYX_CUSTOM_OP_VERSION);
    }
    require(op.domain != nullptr && op.name != nullptr, "an operator's domain or name is null");
    require((op.flags & ~uint32_t{SARDONYX_ALLOCATES_OUTPUTS | SARDONYX_RANDOM}) == 0,
            "operator {} has the unknown flags {:#x}", op.name, op.flags);
    require(op.infer_types != nullptr, "operator {} has no infer_types", op.name);
    require(op.compute != nullptr, "operator {} has no compute", op.name);
    require(op.infer_shapes != nullptr || (op.flags & SARDONYX_ALLOCATES_OUTPUTS) != 0,
            "operator {} needs infer_shapes, or the flag SARDONYX_ALLOCATES_OUTPUTS", op.name);
    return op;
}

class LibraryOperator final : public CustomOperator {
public:
    LibraryOperator(LibraryHandle library, const SardonyxOperator& op)
        : library_(std::move(library)),
          op_(checked(op)),
          declaration_{.domain = op.domain,
                       .name = op.name,
                       .since_version = op.since_version,
                       .allocates_outputs = (op.flags & SARDONYX_ALLOCATES_OUTPUTS) != 0,
                       .random = (op.flags & SARDONYX_RANDOM) != 0} {}

    [[nodiscard]] Declaration declaration() const override { return declaration_; }

    [[nodiscard]] std::vector<ElementType> output_types(const CustomNode& node) const override {
        std::vector<ElementType> types;
        SardonyxContext context(node);
        context.output_types = &types;
        op_.infer_types(&custom_op_api(), &context);
        context.rethrow_failure();
        return types;
    }

    void infer_shapes(const CustomNode& node, CustomShapes& shapes) const override {
        if (op_.infer_shapes != nullptr) {
            SardonyxContext context(node);
            context.shapes = &shapes;
            op_.infer_shapes(&custom_op_api(), &context);
            context.rethrow_failure();
        }
    }

    [[nodiscard]] CustomKernel create_kernel(const CustomNode& node) const override {
        return [compute = op_.compute, state = create_state(node), &node](CustomCall& call) {
            SardonyxContext context(node);
            context.call = &call;
            compute(&custom_op_api(), &context, state.get());
            context.rethrow_failure();
        };
    }

private:
    [[nodiscard]] std::shared_ptr<void> create_state(const CustomNode& node) const {
        const auto destroy = [destroy_state = op_.destroy_state](void* state) {
            if (state != nullptr && destroy_state != nullptr) {
                destroy_state(state);
            }
        };
        SardonyxContext context(node);
        std::shared_ptr<void> state(
            op_.create_state != nullptr ? op_.create_state(&custom_op_api(), &context) : nullptr, destroy);
        context.rethrow_failure();
        return state;
    }

    LibraryHandle library_;
    SardonyxOperator op_;
    Declaration declaration_;
};

/// Reads the file, because such a library often needs ONNX Runtime itself, and then cannot be loaded.
bool is_built_for_onnx_runtime(const std::filesystem::path& path) {
    const InputFile file(path);
    return exports_symbol(file, kOnnxRuntimeEntryPoint) && !exports_symbol(file, kEntryPoint);
}

CustomOperators with_foreign_operators_of(const std::filesystem::path& path, CustomOperators operators) {
    void* api = dlopen((library_folder() / "libsardonyx_ort.so").c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void* load = api != nullptr ? dlsym(api, "sardonyx_ort_load_operators") : nullptr;
    if (load == nullptr) {
        fail(ErrorCode::kNotImplemented, "it is built for ONNX Runtime, whose C API this build lacks: {}", dlerror());
    }
    ForeignOperators added;
    call_custom_code([&] { reinterpret_cast<decltype(&sardonyx_ort_load_operators)>(load)(path, added); });
    require(!added.empty(), "it adds no operator for the CPU");
    for (const auto& op : added) {
        operators.add(op);
    }
    return operators;
}

LibraryHandle open_library(const std::filesystem::path& path) {
    // The loader would look for a bare name in the system's folders.
    void* handle = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
        fail(ErrorCode::kFileError, "it cannot be loaded: {}", dlerror());
    }
    return {handle, dlclose};
}

CustomOperators with_operators_of(const LibraryHandle& library, CustomOperators operators) {
    auto* entry_point = reinterpret_cast<decltype(sardonyx_register_custom_ops)*>(dlsym(library.get(), kEntryPoint));
    require(entry_point != nullptr, "it does not export {}", kEntryPoint);

    bool added_any = false;
    SardonyxContext context([&](const SardonyxOperator& op) {
        operators.add(std::make_shared<LibraryOperator>(library, op));
        added_any = true;
    });
    call_custom_code([&] { entry_point(&custom_op_api(), &context); });
    context.rethrow_failure();
    require(added_any, "it adds no operator");
    return operators;
}

}  // namespace

void add_operators_of_library(const std::filesystem::path& path, CustomOperators& operators) {
    try {
        operators = is_built_for_onnx_runtime(path) ? with_foreign_operators_of(path, operators)
                                                    : with_operators_of(open_library(path), operators);
    } catch (...) {
        rethrow_with_context(fmt::format("custom operator library '{}'", path.string()));
    }
}

}  // namespace sardonyx
