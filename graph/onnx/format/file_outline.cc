#include "graph/onnx/format/file_outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/io/file_loader.h"
#include "graph/onnx/format/parsed_file.h"
#include "graph/onnx/format/value_types.h"
#include "graph/onnx/import/node_order.h"
#include "graph/onnx/import/operator_support.h"
#include "sardonyx/error.h"

namespace sardonyx {
namespace {

constexpr int kMostElementsShown = 12;

std::string qualified(const std::string& domain, const std::string& name) {
    return canonical_domain(domain) == canonical_domain("") ? name : domain + "." + name;
}

template <typename List>
std::string describe_list(const List& list) {
    return list.size() <= kMostElementsShown ? fmt::format("[{}]", fmt::join(list, ", "))
                                             : fmt::format("[{} elements]", list.size());
}

std::string describe_attribute(const proto::Attribute& attribute) {
    if (!attribute.ref_attr_name().empty()) {
        return "@" + attribute.ref_attr_name();
    }
    switch (attribute.type()) {
        case proto::Attribute::FLOAT:
            return fmt::to_string(attribute.f());
        case proto::Attribute::INT:
            return fmt::to_string(attribute.i());
        case proto::Attribute::STRING:
            return fmt::format("{:?}", attribute.s());
        case proto::Attribute::FLOATS:
            return describe_list(attribute.floats());
        case proto::Attribute::INTS:
            return describe_list(attribute.ints());
        case proto::Attribute::STRINGS:
            return describe_list(attribute.strings());
        case proto::Attribute::TENSOR:
            return "tensor" + describe_list(attribute.t().dims());
        default:
            return proto::Attribute::Type_Name(attribute.type());
    }
}

GraphOutline outline_graph(const proto::Graph& graph, const std::string& name);

std::vector<NodeOutline> outline_nodes(const ProtoNodes& nodes) {
    std::vector<NodeOutline> outlines;
    for (const proto::Node* node : in_running_order(nodes)) {
        NodeOutline outline{.name = describe(*node),
                            .op = qualified(node->domain(), node->op_type()),
                            .inputs = {node->input().begin(), node->input().end()},
                            .outputs = {node->output().begin(), node->output().end()}};
        for (const proto::Attribute& attribute : node->attribute()) {
            if (attribute.has_g()) {
                outline.subgraphs.push_back(outline_graph(attribute.g(), attribute.name()));
            } else {
                outline.attributes += outline.attributes.empty() ? "" : ", ";
                outline.attributes += attribute.name() + "=" + describe_attribute(attribute);
            }
        }
        outlines.push_back(std::move(outline));
    }
    return outlines;
}

GraphOutline outline_graph(const proto::Graph& graph, const std::string& name) {
    GraphOutline outline{.name = name, .nodes = outline_nodes(graph.node())};
    std::ranges::transform(graph.input(), std::back_inserter(outline.inputs), &proto::ValueInfo::name);
    std::ranges::transform(graph.output(), std::back_inserter(outline.outputs), &proto::ValueInfo::name);
    return outline;
}

ValueInfo outline_value(const proto::ValueInfo& declared) {
    try {
        return describe_value(declared, decode_type(declared.type()));
    } catch (const Error&) {
        return {.name = declared.name(), .type = "unknown"};  // Loading the model says what is wrong with it.
    }
}

void add_initializer(const proto::Tensor& tensor, const google::protobuf::RepeatedField<int64_t>& sizes,
                     FileOutline& outline) {
    proto::ValueInfo declared;
    declared.set_name(tensor.name());
    declared.mutable_type()->mutable_tensor_type()->set_elem_type(tensor.data_type());
    std::vector<Dimension>& shape = outline.initializers.emplace_back(outline_value(declared)).shape.emplace();
    for (const int64_t size : sizes) {
        shape.push_back({size});
    }
}

void add_values(const ParsedFile& file, FileOutline& outline) {
    const proto::Graph& graph = file.model.graph();
    for (const StoredBytes& serialised : file.initializers) {
        proto::Tensor tensor;
        parse_except(serialised, proto::Tensor::kRawDataFieldNumber, tensor);
        add_initializer(tensor, tensor.dims(), outline);
    }
    for (const proto::SparseTensor& sparse : graph.sparse_initializer()) {
        add_initializer(sparse.values(), sparse.dims(), outline);
    }
    // Old files list their constants among the inputs.
    std::unordered_set<std::string> constants;
    if (file.model.ir_version() < kFirstIrWithDefaults) {
        for (const ValueInfo& initializer : outline.initializers) {
            constants.insert(initializer.name);
        }
    }
    std::erase_if(outline.graph.inputs, [&](const std::string& name) { return constants.contains(name); });
    for (const proto::ValueInfo& input : graph.input()) {
        if (!constants.contains(input.name())) {
            outline.inputs.push_back(outline_value(input));
        }
    }
    std::ranges::transform(graph.output(), std::back_inserter(outline.outputs), outline_value);
}

}  // namespace

FileOutline read_outline(const std::filesystem::path& path, const CustomOperators& custom) {
    const ParsedFile file = parse_file(StoredBytes(std::make_shared<FileLoader>(), path));
    const proto::Model& model = file.model;
    const std::set<std::string> unsupported = find_unsupported_operators(model, LocalFunctions(model), custom);
    FileOutline outline{.ir_version = model.ir_version(),
                        .metadata = describe_model(model),
                        .unsupported = {unsupported.begin(), unsupported.end()},
                        .graph = outline_graph(model.graph(), "main")};
    for (const proto::OperatorSet& opset : model.opset_import()) {
        outline.opsets.emplace(canonical_domain(opset.domain()), opset.version());
    }
    for (const proto::Function& function : model.functions()) {
        outline.functions.push_back({.name = qualified(function.domain(), function.name()),
                                     .inputs = {function.input().begin(), function.input().end()},
                                     .outputs = {function.output().begin(), function.output().end()},
                                     .nodes = outline_nodes(function.node())});
    }
    add_values(file, outline);
    std::ranges::copy(data_locations(file), std::back_inserter(outline.data_files));
    return outline;
}

}  // namespace sardonyx
