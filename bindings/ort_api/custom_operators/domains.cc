#include "bindings/ort_api/custom_operators/domains.h"

#include <map>
#include <tuple>

#include "bindings/ort_api/custom_operators/kernel_calls.h"
#include "bindings/ort_api/session_options.h"
#include "bindings/ort_api/table.h"
#include "bindings/ort_api/type_info.h"

namespace sardonyx::ort {
namespace {

/// The start of the ABI's structure. A field may be read only from the version that brought it.
struct OperatorTable {
    std::uint32_t version;
    void* (*create_kernel)(const OperatorTable*, const Table::Slot* api, const KernelInfo*);
    const char* (*name)(const OperatorTable*);
    const char* (*provider)(const OperatorTable*);
    int (*input_type)(const OperatorTable*, std::size_t index);
    std::size_t (*input_count)(const OperatorTable*);
    int (*output_type)(const OperatorTable*, std::size_t index);
    std::size_t (*output_count)(const OperatorTable*);
    void (*compute)(void* kernel, KernelContext*);
    void (*destroy_kernel)(void* kernel);
    int (*input_presence)(const OperatorTable*, std::size_t index);
    int (*output_presence)(const OperatorTable*, std::size_t index);
    void (*unused[5])();
    Status* (*create_kernel_with_status)(const OperatorTable*, const Table::Slot* api, const KernelInfo*,
                                         void** kernel);
    Status* (*compute_with_status)(void* kernel, KernelContext*);
    void (*infer_shapes)();
    int (*start_version)(const OperatorTable*);
};

constexpr std::uint32_t kVersionWithPresence = 8;
constexpr std::uint32_t kVersionWithStatuses = 16;
constexpr std::uint32_t kVersionWithStartVersion = 17;

enum class Presence : std::uint8_t { kRequired = 0, kOptional = 1, kVariadic = 2 };

/// What an operator declares of an input or an output. The undefined type stands for any.
struct Formal {
    ElementType type;
    Presence presence;
};

using Formals = std::vector<Formal>;

Formals read_formals(const OperatorTable& op, std::size_t count, int (*type)(const OperatorTable*, std::size_t),
                     int (*presence)(const OperatorTable*, std::size_t)) {
    Formals formals(count);
    for (std::size_t index = 0; index < count; ++index) {
        const int number = type(&op, index);
        formals[index] = {number != 0 ? element_type_from(number) : ElementType::kUndefined,
                          presence != nullptr ? static_cast<Presence>(presence(&op, index)) : Presence::kRequired};
    }
    return formals;
}

/// Null if there are more operands than the operator has.
const Formal* formal_at(const Formals& formals, std::size_t index) {
    if (index < formals.size()) {
        return &formals[index];
    }
    return !formals.empty() && formals.back().presence == Presence::kVariadic ? &formals.back() : nullptr;
}

/// One of the kernels that share a name, and differ in their types.
struct Overload {
    explicit Overload(const OperatorTable& op)
        : table(&op),
          inputs(read_formals(op, op.input_count(&op), op.input_type,
                              op.version >= kVersionWithPresence ? op.input_presence : nullptr)),
          outputs(read_formals(op, op.output_count(&op), op.output_type,
                               op.version >= kVersionWithPresence ? op.output_presence : nullptr)) {}

    [[nodiscard]] bool takes(const CustomNode& node) const {
        for (std::size_t index = 0; index < std::max(node.input_count(), inputs.size()); ++index) {
            const Formal* formal = formal_at(inputs, index);
            const ElementType type = node.input_type(index);
            const bool fits =
                type == ElementType::kUndefined
                    ? formal == nullptr || formal->presence != Presence::kRequired
                    : formal != nullptr && (formal->type == type || formal->type == ElementType::kUndefined);
            if (!fits) {
                return false;
            }
        }
        return formal_at(outputs, node.output_count() - 1) != nullptr;
    }

    /// An output of any type has that of the input of any type.
    [[nodiscard]] std::vector<ElementType> output_types(const CustomNode& node) const {
        const auto generic = std::ranges::find(inputs, ElementType::kUndefined, &Formal::type);
        std::vector<ElementType> types(node.output_count());
        for (std::size_t index = 0; index < types.size(); ++index) {
            const ElementType declared = formal_at(outputs, index)->type;
            types[index] = declared != ElementType::kUndefined ? declared : node.input_type(generic - inputs.begin());
        }
        return types;
    }

    [[nodiscard]] std::shared_ptr<void> create_kernel(const KernelInfo& info) const {
        void* kernel = nullptr;
        if (table->version >= kVersionWithStatuses && table->create_kernel == nullptr) {
            throw_if_failed(table->create_kernel_with_status(table, api_slots(), &info, &kernel));
        } else {
            kernel = table->create_kernel(table, api_slots(), &info);
        }
        return {kernel, table->destroy_kernel};
    }

    void compute(void* kernel, KernelContext& context) const {
        if (table->version >= kVersionWithStatuses && table->compute == nullptr) {
            throw_if_failed(table->compute_with_status(kernel, &context));
        } else {
            table->compute(kernel, &context);
        }
        for (std::size_t index = 0; index < context.node().output_count(); ++index) {
            if (!context.has_made(index) && formal_at(outputs, index)->presence == Presence::kOptional) {
                context.output(index, ShapeArgument{0});
            }
        }
        context.finish();
    }

    const OperatorTable* table;
    Formals inputs;
    Formals outputs;
};

class ForeignOperator final : public CustomOperator {
public:
    ForeignOperator(Declaration declaration, std::vector<Overload> overloads)
        : declaration_(std::move(declaration)), overloads_(std::move(overloads)) {}

    [[nodiscard]] Declaration declaration() const override { return declaration_; }

    [[nodiscard]] std::vector<ElementType> output_types(const CustomNode& node) const override {
        return choose(node).output_types(node);
    }

    /// Its kernels tell the shapes as they run.
    void infer_shapes(const CustomNode& /*node*/, CustomShapes& /*shapes*/) const override {}

    [[nodiscard]] CustomKernel create_kernel(const CustomNode& node) const override {
        // Kernels keep a reference to the info, so it must go last.
        struct State {
            KernelInfo info;
            std::shared_ptr<void> kernel;
        };
        const Overload& overload = choose(node);
        const auto state = std::make_shared<State>(KernelInfo{&node, declaration_, overload.output_types(node)});
        state->kernel = overload.create_kernel(state->info);
        return [state, &overload](CustomCall& call) {
            KernelContext context(state->info, call);
            overload.compute(state->kernel.get(), context);
        };
    }

private:
    [[nodiscard]] const Overload& choose(const CustomNode& node) const {
        const auto overload = std::ranges::find_if(overloads_, [&](const Overload& one) { return one.takes(node); });
        if (overload == overloads_.end()) {
            std::string types;
            for (std::size_t index = 0; index < node.input_count(); ++index) {
                types.append(index > 0 ? ", " : "").append(type_name(node.input_type(index)));
            }
            refuse("the operator has no kernel with the inputs (" + types + ") and " +
                   std::to_string(node.output_count()) + " outputs");
        }
        return *overload;
    }

    Declaration declaration_;
    std::vector<Overload> overloads_;
};

bool runs_on_cpu(const OperatorTable& op) {
    const char* provider = op.provider(&op);
    return provider == nullptr || std::string_view(provider) == "CPUExecutionProvider";
}

std::int64_t since_version(const OperatorTable& op) {
    return op.version >= kVersionWithStartVersion && op.start_version != nullptr ? op.start_version(&op) : 1;
}

}  // namespace

struct CustomDomain {
    std::string name;
    std::vector<const OperatorTable*> operators;
};

std::vector<std::shared_ptr<const CustomOperator>> operators_of(std::span<const CustomDomain* const> domains) {
    std::map<std::tuple<std::string, std::string, std::int64_t>, std::vector<Overload>> by_name;
    for (const CustomDomain* domain : domains) {
        for (const OperatorTable* op : domain->operators) {
            if (runs_on_cpu(*op)) {
                by_name[{domain->name, given(op->name(op)), since_version(*op)}].emplace_back(*op);
            }
        }
    }
    std::vector<std::shared_ptr<const CustomOperator>> operators;
    operators.reserve(by_name.size());
    for (auto& [key, overloads] : by_name) {
        const auto& [domain, name, version] = key;
        // ONNX Runtime neither merges nor folds them, so their authors never had to say whether that is safe.
        operators.push_back(std::make_shared<ForeignOperator>(
            CustomOperator::Declaration{domain, name, version, /*allocates_outputs=*/true, /*random=*/true},
            std::move(overloads)));
    }
    return operators;
}

void define_custom_domains(Table& api) {
    api.define<"CreateCustomOpDomain">(
        [](std::string_view name) { return std::make_unique<CustomDomain>(std::string(name)); });
    api.define_release<CustomDomain>("ReleaseCustomOpDomain");
    api.define<"CustomOpDomain_Add">(
        [](CustomDomain& domain, const OperatorTable& op) { domain.operators.push_back(&op); });
    api.define<"AddCustomOpDomain">(
        [](Options& options, const CustomDomain& domain) { options.custom_domains.push_back(&domain); });
}

}  // namespace sardonyx::ort
