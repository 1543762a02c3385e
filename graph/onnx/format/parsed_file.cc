#include "graph/onnx/format/parsed_file.h"

#include "core/fail.h"

namespace sardonyx {
namespace {

ParsedFile parse_model(const StoredBytes& bytes) {
    ParsedFile file;
    for (const StoredBytes& graph : parse_except(bytes, proto::Model::kGraphFieldNumber, file.model)) {
        for (const StoredBytes& tensor :
             parse_except(graph, proto::Graph::kInitializerFieldNumber, *file.model.mutable_graph())) {
            file.initializers.push_back(tensor);
        }
    }
    if (!file.model.has_graph() || file.model.opset_import().empty()) {
        fail(ErrorCode::kInvalidModel, "it is cut short, or not an ONNX model: it has no {}",
             file.model.has_graph() ? "opset" : "graph");
    }
    return file;
}

void add_location(const proto::Tensor& tensor, std::set<std::string>& locations) {
    for (const proto::Entry& entry : tensor.external_data()) {
        if (entry.key() == "location") {
            locations.insert(entry.value());
        }
    }
}

void add_locations(const proto::SparseTensor& sparse, std::set<std::string>& locations) {
    add_location(sparse.values(), locations);
    add_location(sparse.indices(), locations);
}

void add_locations(const proto::Graph& graph, std::set<std::string>& locations);

void add_locations(const google::protobuf::RepeatedPtrField<proto::Attribute>& attributes,
                   std::set<std::string>& locations) {
    for (const proto::Attribute& attribute : attributes) {
        add_location(attribute.t(), locations);
        add_locations(attribute.sparse_tensor(), locations);
        add_locations(attribute.g(), locations);
    }
}

void add_locations(const proto::Graph& graph, std::set<std::string>& locations) {
    for (const proto::Tensor& dense : graph.initializer()) {
        add_location(dense, locations);
    }
    for (const proto::SparseTensor& sparse : graph.sparse_initializer()) {
        add_locations(sparse, locations);
    }
    for (const proto::Node& node : graph.node()) {
        add_locations(node.attribute(), locations);
    }
}

}  // namespace

std::unique_ptr<google::protobuf::Arena> make_arena() {
    // Blocks of the default 8 KiB would leave the heap full of small holes, over which later objects are scattered.
    google::protobuf::ArenaOptions options;
    options.max_block_size = size_t{1} << 20;
    return std::make_unique<google::protobuf::Arena>(options);
}

ParsedFile parse_file(const StoredBytes& bytes) {
    if (bytes.size() == 0) {
        fail(ErrorCode::kInvalidModel, "it is empty, and so not an ONNX model");
    }
    try {
        return parse_model(bytes);
    } catch (const Error&) {
        if (const std::string_view kind = bytes.mistaken_kind(); !kind.empty()) {
            fail(ErrorCode::kInvalidModel, "it is not an ONNX model, but {}", kind);
        }
        throw;
    }
}

std::set<std::string> data_locations(const ParsedFile& file) {
    std::set<std::string> locations;
    for (const StoredBytes& serialised : file.initializers) {
        proto::Tensor tensor;
        parse_except(serialised, proto::Tensor::kRawDataFieldNumber, tensor);
        add_location(tensor, locations);
    }
    add_locations(file.model.graph(), locations);
    for (const proto::Function& function : file.model.functions()) {
        add_locations(function.attribute_default(), locations);
        for (const proto::Node& node : function.node()) {
            add_locations(node.attribute(), locations);
        }
    }
    return locations;
}

ValueInfo describe_value(const proto::ValueInfo& declared, const ValueType& type) {
    ValueInfo info{.name = declared.name(), .type = to_string(type)};
    if (!type.container.is_tensor()) {
        return info;
    }
    info.element_type = type.element_type;
    if (declared.type().tensor_type().has_shape()) {
        info.shape.emplace();
        for (const auto& dim : declared.type().tensor_type().shape().dim()) {
            // Some exporters write -1 for a free size.
            const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
            info.shape->push_back({fixed ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
        }
    }
    return info;
}

ModelMetadata describe_model(const proto::Model& file) {
    ModelMetadata metadata{.producer_name = file.producer_name(),
                           .producer_version = file.producer_version(),
                           .domain = file.domain(),
                           .description = file.doc_string(),
                           .graph_name = file.graph().name(),
                           .graph_description = file.graph().doc_string(),
                           .version = file.model_version()};
    for (const proto::Entry& property : file.metadata_props()) {
        metadata.properties[property.key()] = property.value();
    }
    return metadata;
}

}  // namespace sardonyx
