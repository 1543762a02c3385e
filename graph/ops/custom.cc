#include "graph/ops/custom.h"

#include <algorithm>
#include <new>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/inference.h"

namespace sardonyx {
namespace {

/// Stands for a size that only a run will tell. Unlike -1, it stays negative under the usual arithmetic.
constexpr int64_t kUnknownSize = -(int64_t{1} << 20);

/// No tensor has so long an axis, so at load it can only be a product of unknown sizes.
constexpr int64_t kProductOfUnknownSizes = int64_t{1} << 36;

class ShapesForOperator final : public CustomShapes {
public:
    explicit ShapesForOperator(Inference& call) : call_(call), inputs_(call.input_count()) {
        for (size_t index = 0; index < inputs_.size(); ++index) {
            for (const Dim& dim : call.has(index) ? call.shape(index) : Dims()) {
                inputs_[index].push_back(dim.is_constant() ? dim.value() : kUnknownSize);
                all_known_ = all_known_ && dim.is_constant();
            }
        }
    }

    [[nodiscard]] bool all_known() const { return all_known_; }

    [[nodiscard]] std::span<const int64_t> input(size_t index) const override {
        require(call_.has(index), "input {} is missing", index);
        return inputs_[index];
    }

    void set_output(size_t index, ShapeArgument shape) override {
        const bool may_be_unknown = !all_known_ || CustomDefinition::of(call_.node()).declaration().allocates_outputs;
        Dims dims;
        for (const int64_t size : shape) {
            const bool is_unknown = may_be_unknown && (size < 0 || size >= kProductOfUnknownSizes);
            dims.push_back(is_unknown ? Dim() : Dim(size));
        }
        call_.set_shape(dims, index);
    }

private:
    Inference& call_;
    std::vector<Shape> inputs_;
    bool all_known_ = true;
};

std::vector<Facts> custom_output_types(const Node& node) {
    std::vector<Facts> outputs;
    call_custom_code([&] {
        for (const ElementType type : CustomDefinition::of(node).implementation().output_types(NodeForOperator(node))) {
            require(type != ElementType::kUndefined, "the operator gives output {} no type", outputs.size());
            outputs.push_back({.type = element_type_from_number(static_cast<int64_t>(type))});
        }
    });
    return outputs;
}

/// The optimiser has relied on what the operator said at load, so a run must not find otherwise.
void require_consistent_shapes(const Inference& call) {
    for (size_t index = 0; index < call.outputs().size(); ++index) {
        const std::optional<Dims>& shape = call.outputs()[index].shape;
        const std::optional<Dims>& at_load = call.node().outputs()[index]->facts.shape;
        require(shape.has_value(), "the operator gives output {} no shape", index);
        if (at_load && !may_be_equal(*at_load, *shape)) {
            fail(ErrorCode::kProviderFailure,
                 "the operator gives output {} the shape {}, but gave it {} at load, where a size that follows from a "
                 "negative one must be negative",
                 index, to_string(*shape), to_string(*at_load));
        }
    }
}

void infer_custom_shapes(Inference& call) {
    const CustomDefinition& definition = CustomDefinition::of(call.node());
    ShapesForOperator shapes(call);
    call_custom_code([&] { definition.implementation().infer_shapes(NodeForOperator(call.node()), shapes); });
    if (shapes.all_known() && !definition.declaration().allocates_outputs) {
        require_consistent_shapes(call);
    }
}

}  // namespace

CustomDefinition::CustomDefinition(std::shared_ptr<const CustomOperator> implementation,
                                   CustomOperator::Declaration declaration, bool on_strings)
    : Operator{.inputs = {optional(kAnyTensor)},
               .output_types = custom_output_types,
               .infer = infer_custom_shapes,
               .max_outputs = kAnyNumber,
               .variadic = true,
               .eager = on_strings || declaration.allocates_outputs,
               .random = declaration.random,
               .custom = true},
      implementation_(std::move(implementation)),
      declaration_(std::move(declaration)),
      qualified_name_(declaration_.domain + "::" + declaration_.name) {
    name = qualified_name_;
}

ElementType NodeForOperator::input_type(size_t index) const {
    return index < inputs_.size() && inputs_[index] != nullptr ? inputs_[index]->facts.type : ElementType::kUndefined;
}

std::optional<Tensor> NodeForOperator::attribute(std::string_view name) const {
    const auto entry = std::ranges::find(parameters_.attributes, name, &CustomAttribute::name);
    if (entry == parameters_.attributes.end()) {
        return std::nullopt;
    }
    if (!entry->value) {
        fail(ErrorCode::kNotImplemented, "attribute '{}' is a type, which a custom operator cannot read", name);
    }
    return entry->value->clone();
}

bool CustomAttribute::operator==(const CustomAttribute& other) const {
    return name == other.name && field_detail::same(value, other.value);
}

std::string to_string(const CustomAttribute& attribute) {
    const std::optional<Tensor>& value = attribute.value;
    std::string text;
    if (!value || value->element_count() != 1) {
        text = field_detail::text_of(value);
    } else if (value->type() == ElementType::kString) {
        text = value->values<std::string>().front();
    } else {
        text = is_computable(value->type()) ? fmt::format("{:g}", to_doubles(*value).front())
                                            : field_detail::text_of(value);
    }
    return attribute.name + "=" + text;
}

void call_custom_code(FunctionRef<void()> code) {
    try {
        code();
    } catch (const Error& error) {
        throw Error(error.code(), error.what());
    } catch (const std::bad_alloc&) {
        throw Error(ErrorCode::kOutOfMemory, "out of memory");
    } catch (const std::exception& error) {
        throw Error(ErrorCode::kProviderFailure, error.what());
    } catch (...) {
        throw Error(ErrorCode::kProviderFailure, "the operator threw something that is no std::exception");
    }
}

}  // namespace sardonyx
