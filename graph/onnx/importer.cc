#include "graph/onnx/importer.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/onnx/normalizer.h"
#include "graph/onnx/tensor_codec.h"

namespace sardonyx {
namespace {

constexpr size_t kMaxCallDepth = 100;

/// A few nested functions that each call the next twice would otherwise never finish.
constexpr int64_t kMaxInlinedNodes = 1'000'000;

}  // namespace

void Scope::define(const std::string& name, Edge* edge) {
    if (!edges_.emplace(name, edge).second) {
        fail(ErrorCode::kInvalidModel, "the name '{}' is defined twice", name);
    }
    if (edge != nullptr && edge->name.empty()) {
        edge->name = name;
    }
}

void Scope::withhold(const std::string& name, std::string description) {
    withheld_.emplace(name, std::move(description));
}

Edge* Scope::find(const std::string& name) const {
    if (name.empty()) {
        return nullptr;
    }
    if (const auto found = edges_.find(name); found != edges_.end()) {
        return found->second;
    }
    if (const auto found = withheld_.find(name); found != withheld_.end()) {
        fail(ErrorCode::kNotImplemented, "'{}' is {}, which is not supported", name, found->second);
    }
    fail(ErrorCode::kInvalidModel, "'{}' is not an input, an initializer or the output of a node", name);
}

void Importer::import_nodes(const ProtoNodes& nodes, Scope& scope) {
    for (const proto::Node* node : in_running_order(nodes)) {
        try {
            import_node(*node, scope);
        } catch (...) {
            rethrow_with_context(describe(*node));
        }
    }
}

void Importer::import_node(const proto::Node& node, Scope& scope) {
    SourceNode source{.op = node.op_type(), .opset = scope.opset(), .attributes = import_attributes(node, scope)};
    for (const std::string& name : node.input()) {
        source.inputs.push_back(scope.find(name));
    }
    for (const std::string& name : node.output()) {
        source.wanted_outputs.push_back(!name.empty());
    }
    require(node.output_size() > 0, "it has no output");

    std::vector<Edge*> outputs;
    if (const proto::Function* function = functions_.called_by(node)) {
        outputs = inline_call(*function, source.inputs, std::move(source.attributes));
    } else {
        Builder builder(graph_, describe(node));
        outputs = normalize(source, builder);
    }

    outputs.resize(source.wanted_outputs.size());
    for (int index = 0; index < node.output_size(); ++index) {
        if (outputs[index] == nullptr) {
            scope.withhold(node.output(index), fmt::format("output {} of {}", index, node.op_type()));
        } else if (source.wants(index)) {
            scope.define(node.output(index), outputs[index]);
        }
    }
}

std::vector<Edge*> Importer::inline_call(const proto::Function& function, const std::vector<Edge*>& arguments,
                                         Attributes attributes) {
    require(std::ranges::find(call_stack_, &function) == call_stack_.end(), "function '{}' is recursive",
            function.name());
    inlined_nodes_ += function.node_size() + 1;
    require(call_stack_.size() < kMaxCallDepth && inlined_nodes_ < kMaxInlinedNodes,
            "the model's functions are nested too deeply to inline");
    require(std::ssize(arguments) <= function.input_size(), "function '{}' takes {} inputs, not {}", function.name(),
            function.input_size(), arguments.size());
    for (const proto::Attribute& fallback : function.attribute_default()) {
        if (!attributes.has(fallback.name())) {
            attributes.set(fallback.name(), import_attribute(fallback));
        }
    }

    Scope scope(function.opset_import(), std::move(attributes));
    for (int index = 0; index < function.input_size(); ++index) {
        scope.define(function.input(index), index < std::ssize(arguments) ? arguments[index] : nullptr);
    }
    call_stack_.push_back(&function);
    import_nodes(function.node(), scope);
    call_stack_.pop_back();

    std::vector<Edge*> results;
    for (const std::string& name : function.output()) {
        results.push_back(scope.find(name));
    }
    return results;
}

Attributes Importer::import_attributes(const proto::Node& node, const Scope& scope) {
    Attributes attributes;
    const Attributes::Map& passed = scope.call_attributes().entries();
    for (const proto::Attribute& attribute : node.attribute()) {
        if (attribute.ref_attr_name().empty()) {
            attributes.set(attribute.name(), import_attribute(attribute));
        } else if (const auto value = passed.find(attribute.ref_attr_name()); value != passed.end()) {
            attributes.set(attribute.name(), value->second);
        }
    }
    return attributes;
}

Attribute Importer::import_attribute(const proto::Attribute& attribute) {
    switch (attribute.type()) {
        case proto::Attribute::FLOAT:
            return attribute.f();
        case proto::Attribute::INT:
            return attribute.i();
        case proto::Attribute::STRING:
            return attribute.s();
        case proto::Attribute::TENSOR:
            return decode_tensor(attribute.t(), external_data_);
        case proto::Attribute::FLOATS:
            return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
        case proto::Attribute::INTS:
            return Integers(attribute.ints().begin(), attribute.ints().end());
        default:
            fail(ErrorCode::kNotImplemented, "attribute '{}' has the type {}, which is not supported", attribute.name(),
                 proto::Attribute::Type_Name(attribute.type()));
    }
}

}  // namespace sardonyx
