#include "graph/onnx/import/reader.h"

#include <algorithm>

#include "core/fail.h"
#include "core/io/file_loader.h"
#include "core/memory/memory_account.h"
#include "core/tensor/element_traits.h"
#include "graph/onnx/format/parsed_file.h"
#include "graph/onnx/format/reading_limits.h"
#include "graph/onnx/format/tensor_codec.h"
#include "graph/onnx/format/value_types.h"
#include "graph/onnx/import/free_dimensions.h"
#include "graph/onnx/import/importer.h"
#include "graph/onnx/import/node_count.h"
#include "graph/onnx/saving/model_writer.h"
#include "graph/onnx/saving/source_recorder.h"

namespace sardonyx {
namespace {

ModelInput describe_input(const proto::ValueInfo& declared) {
    try {
        const ValueType type = decode_type(declared.type());
        return {.info = describe_value(declared, type), .type = type};
    } catch (...) {
        rethrow_with_context(fmt::format("input '{}'", declared.name()));
    }
}

/// The names of free sizes are ignored, because files give one name to sizes that differ.
Facts facts_of_input(const ModelInput& input) {
    const ValueInfo& info = input.info;
    Facts facts{.type = input.type.element_type, .container = input.type.container};
    if (info.shape) {
        facts.shape.emplace();
        for (const Dimension& dimension : *info.shape) {
            facts.shape->push_back(dimension.size ? Dim(*dimension.size) : Dim());
        }
    }
    return facts;
}

ValueInfo describe_initializer(const std::string& name, const Tensor& tensor) {
    ValueInfo info{
        .name = name, .type = describe_type(tensor), .element_type = tensor.type(), .shape = std::vector<Dimension>()};
    for (const int64_t size : tensor.shape()) {
        info.shape->push_back({size});
    }
    return info;
}

/// The tensor that the caller supplied for an initializer, if any.
std::optional<NamedTensor> find_supplied(const StoredBytes& serialised, const NamedTensors& supplied) {
    proto::Tensor declared;
    parse_except(serialised, proto::Tensor::kRawDataFieldNumber, declared);
    const auto found = supplied.find(declared.name());
    if (found == supplied.end()) {
        return std::nullopt;
    }
    const auto& [name, tensor] = *found;
    const ElementType type = element_type_from_number(declared.data_type());
    if (tensor.type() != type || !std::ranges::equal(tensor.shape(), declared.dims())) {
        fail(ErrorCode::kInvalidArgument, "initializer '{}' is {}{}, but {} was supplied", name, type_name(type),
             to_string(Integers(declared.dims().begin(), declared.dims().end())), to_string(Facts::of(tensor)));
    }
    return NamedTensor{name, tensor};
}

NamedTensors all_initializers(const ParsedFile& file, ExternalData& external_data, const NamedTensors& supplied) {
    NamedTensors initializers = decode_initializers(file.model.graph(), external_data);
    size_t replaced = 0;
    for (const StoredBytes& serialised : file.initializers) {
        const std::optional<NamedTensor> given = supplied.empty() ? std::nullopt : find_supplied(serialised, supplied);
        const NamedTensor chosen = given ? *given : decode_tensor(serialised, external_data);
        initializers.insert_or_assign(chosen.name, chosen.tensor);
        replaced += given ? 1 : 0;
    }
    for (const auto& [name, tensor] : supplied) {
        require(initializers.contains(name), "a tensor was supplied for '{}', but there is no such initializer", name);
    }
    require(replaced >= supplied.size(), "a sparse initializer cannot be supplied");
    return initializers;
}

void add_inputs_and_constants(const proto::Model& file, NamedTensors initializers, const ReadOptions& options,
                              Model& model, Scope& scope) {
    for (const auto& [name, tensor] : initializers) {
        model.initializers.push_back(describe_initializer(name, tensor));
    }
    for (const proto::ValueInfo& declared : file.graph().input()) {
        const auto initializer = initializers.find(declared.name());
        if (initializer != initializers.end() && file.ir_version() < kFirstIrWithDefaults) {
            continue;
        }
        ModelInput& input = model.inputs.emplace_back(describe_input(declared));
        if (initializer != initializers.end()) {
            input.default_value = initializers.extract(initializer).mapped();
        }
        Facts facts = facts_of_input(input);
        if (const auto shape = options.input_shapes.find(declared.name()); shape != options.input_shapes.end()) {
            facts.shape = to_dims(shape->second);
        }
        scope.define(declared.name(), model.graph.add_input(declared.name(), facts));
    }
    for (const auto& [name, tensor] : initializers) {
        scope.define(name, model.graph.add_constant(tensor));
    }
}

void declare_outputs(proto::Graph& graph, const std::vector<std::string>& names) {
    std::set<std::string> declared;
    for (const proto::ValueInfo& output : graph.output()) {
        declared.insert(output.name());
    }
    for (const std::string& name : names) {
        if (declared.insert(name).second) {
            graph.add_output()->set_name(name);
        }
    }
}

void add_outputs(const proto::Graph& graph, Scope& scope, Model& model) {
    require(graph.output_size() > 0, "the graph has no output");
    for (const proto::ValueInfo& declared : graph.output()) {
        require(!declared.name().empty(), "an output has no name");
        Edge* edge = scope.find(declared.name());
        model.graph.add_output(edge);
        model.outputs.push_back(describe_value(declared, edge->facts.value_type()));
    }
}

Model read(const StoredBytes& source, ExternalData external_data, const Logger& logger, const ReadOptions& options) {
    require(!options.for_saving || options.extra_outputs.empty(), "a model with added outputs cannot be saved");
    ParsedFile file = parse_file(source);
    declare_outputs(*file.model.mutable_graph(), options.extra_outputs);
    override_free_dimensions(*file.model.mutable_graph(), options, logger);
    const LocalFunctions functions(file.model);
    require_supported_operators(file.model, functions, options.custom_operators, logger);
    require_node_limit(file.model, functions);
    const auto account = MemoryAccount::with_limit(max_unfolded_bytes(source.size()), "limit for a file of this size");
    const MemoryAccount::Scope counted(account.get());

    Model model{.metadata = describe_model(file.model), .loader = external_data.loader()};
    SourceRecorder* recorder = nullptr;
    if (options.for_saving) {
        model.writer = std::make_shared<ModelWriter>();
        recorder = &model.writer->recorder();
        recorder->begin_model(file.model);
    }
    Scope scope(model.graph, file.model.opset_import());
    add_inputs_and_constants(file.model, all_initializers(file, external_data, options.initializers), options, model,
                             scope);
    Importer(functions, options.custom_operators, external_data, recorder)
        .import_nodes(file.model.graph().node(), scope);
    add_outputs(file.model.graph(), scope, model);
    if (recorder != nullptr) {
        recorder->end_model(file.model, model, external_data);
    }
    model.loader->require_unchanged();
    return model;
}

std::shared_ptr<FileLoader> make_loader(const ReadOptions& options) {
    if (!options.hash_files) {
        return std::make_shared<FileLoader>();
    }
    return std::make_shared<FileLoader>(options.map_weights ? Hashing::kOnDemand : Hashing::kAtLoad);
}

}  // namespace

Model read_model(const std::filesystem::path& path, const Logger& logger, const ReadOptions& options) {
    const std::shared_ptr<FileLoader> loader = make_loader(options);
    const StoredBytes file(loader, path, options.map_weights);
    file.mark_as_used();
    return read(file, ExternalData(loader, path, options.data_sources, options.map_weights), logger, options);
}

Model read_model(std::span<const std::byte> bytes, const Logger& logger, const ReadOptions& options) {
    ExternalData external_data(make_loader(options), std::nullopt, options.data_sources, options.map_weights);
    return read(StoredBytes(bytes), std::move(external_data), logger, options);
}

}  // namespace sardonyx
