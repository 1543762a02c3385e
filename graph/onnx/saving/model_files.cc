// A data file is named after its contents, so it never takes the place of different data that an earlier model needs.
// Renaming the model is then the one step that replaces both.

#include "graph/onnx/saving/model_files.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <limits>

#include "core/fail.h"
#include "core/io/atomic_file.h"
#include "core/io/digest.h"
#include "core/io/file_loader.h"
#include "core/io/file_weights.h"
#include "graph/onnx/format/parsed_file.h"

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

/// Half of what a protobuf message can hold, which leaves the other half for nodes and small tensors.
constexpr size_t kMostInlineWeights = size_t{1} << 30;

/// Smaller tensors stay in the message, where shape inference can read them.
constexpr size_t kSmallestWeight = 16384;

/// External weights start on pages, for engines that map them.
constexpr size_t kPageSize = 4096;

using Weights = std::vector<NamedTensor>;

void write_elements(const Tensor& weight, AtomicFile& file) {
    read_in_blocks(weight,
                   [&](Bytes block) { file.write({reinterpret_cast<const char*>(block.data()), block.size()}); });
}

/// Copies the small initializers into the message, and returns the others.
Weights embed_small_initializers(EncodedModel& model) {
    Weights weights;
    for (const NamedTensor& initializer : model.initializers) {
        if (initializer.tensor.type() != ElementType::kString && initializer.tensor.byte_size() >= kSmallestWeight) {
            weights.push_back(initializer);
        } else {
            proto::Tensor& message = *model.message.mutable_graph()->add_initializer() =
                encode_tensor(initializer.tensor);
            message.set_name(initializer.name);
        }
    }
    return weights;
}

/// The bytes that come before the `size` bytes of a field's value.
std::string field_header(int field_number, size_t size) {
    using google::protobuf::internal::WireFormatLite;
    using google::protobuf::io::CodedOutputStream;
    constexpr size_t kLongestHeader = 15;
    std::array<std::uint8_t, kLongestHeader> header{};
    std::uint8_t* end =
        WireFormatLite::WriteTagToArray(field_number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED, header.data());
    return {header.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
}

/// Frames each weight as an initializer by hand, so that its elements go straight from the tensor to the file.
void write_message(proto::Model message, const Weights& weights, AtomicFile& file) {
    size_t graph_size = message.graph().ByteSizeLong();
    const size_t rest_size = message.ByteSizeLong() - graph_size;
    std::vector<std::string> frames;
    for (const NamedTensor& weight : weights) {
        const size_t size = weight.tensor.byte_size();
        const std::string fields =
            without_elements(weight).SerializeAsString() + field_header(proto::Tensor::kRawDataFieldNumber, size);
        frames.push_back(field_header(proto::Graph::kInitializerFieldNumber, fields.size() + size) + fields);
        graph_size += frames.back().size() + size;
    }
    if (rest_size + graph_size >= std::numeric_limits<int>::max()) {
        fail(ErrorCode::kNotImplemented, "its nodes, strings and small tensors exceed the 2 GB of an ONNX file");
    }
    const std::string graph = message.graph().SerializeAsString();
    message.clear_graph();
    file.write(message.SerializeAsString() + field_header(proto::Model::kGraphFieldNumber, graph_size));
    file.write(graph);
    for (size_t index = 0; index < weights.size(); ++index) {
        file.write(frames[index]);
        write_elements(weights[index].tensor, file);
    }
}

std::string data_file_name(const fs::path& model, const Weights& weights) {
    Digest digest;
    for (const NamedTensor& weight : weights) {
        // The sizes decide the padding.
        const std::uint64_t size = weight.tensor.byte_size();
        digest.add(std::as_bytes(std::span(&size, 1)));
        read_in_blocks(weight.tensor, [&](Bytes block) { digest.add(block); });
    }
    return fmt::format("{}.{:016x}.data", model.filename().string(), digest.value());
}

/// Also lists the weights among the initializers of `graph`.
void write_data(const Weights& weights, const std::string& location, AtomicFile& file, proto::Graph& graph) {
    size_t offset = 0;
    for (const NamedTensor& weight : weights) {
        const std::string padding((kPageSize - offset % kPageSize) % kPageSize, '\0');
        file.write(padding);
        write_elements(weight.tensor, file);
        offset += padding.size();

        proto::Tensor& message = *graph.add_initializer() = without_elements(weight);
        message.set_data_location(kExternalLocation);
        const auto add_entry = [&](const char* key, const std::string& value) {
            proto::Entry& entry = *message.add_external_data();
            entry.set_key(key);
            entry.set_value(value);
        };
        add_entry("location", location);
        add_entry("offset", std::to_string(offset));
        add_entry("length", std::to_string(weight.tensor.byte_size()));
        offset += weight.tensor.byte_size();
    }
}

/// The data files that lie beside the model at `path` and that it names, except for `kept`.
std::vector<fs::path> data_files_except(const fs::path& path, const std::string& kept) {
    std::set<std::string> locations;
    try {
        locations = data_locations(parse_file(StoredBytes(std::make_shared<FileLoader>(), path)));
    } catch (const Error& error) {
        if (error.code() == ErrorCode::kOutOfMemory) {
            throw;
        }
        return {};  // The path holds no model.
    }
    std::vector<fs::path> files;
    for (const std::string& location : locations) {
        const fs::path file = path.parent_path() / location;
        if (std::error_code error; location != kept && fs::is_regular_file(file, error)) {
            files.push_back(file);
        }
    }
    return files;
}

void require_own_folder(const fs::path& path) {
    std::error_code error;
    if (fs::weakly_canonical(path, error).parent_path() != fs::weakly_canonical(path.parent_path(), error)) {
        fail(ErrorCode::kFileError, "cannot write '{}': it is a link into another folder, so its data has no one place",
             path.string());
    }
}

}  // namespace

proto::Tensor without_elements(const NamedTensor& weight) {
    proto::Tensor message;
    message.set_name(weight.name);
    message.set_data_type(static_cast<int>(weight.tensor.type()));
    message.mutable_dims()->Add(weight.tensor.shape().begin(), weight.tensor.shape().end());
    return message;
}

SavedFiles write_model_files(EncodedModel model, const fs::path& path) {
    const fs::path target = path.has_parent_path() ? path : "." / path;
    AtomicFile model_file(path);
    Weights weights = embed_small_initializers(model);
    size_t total = 0;
    for (const NamedTensor& weight : weights) {
        total += weight.tensor.byte_size();
    }

    std::string location;
    std::optional<AtomicFile> data_file;
    if (total > (model.has_external_data ? 0 : kMostInlineWeights)) {
        require_own_folder(target);
        location = data_file_name(target, weights);
        data_file.emplace(target.parent_path() / location);
        data_file->copy_permissions_of(model_file);
        write_data(std::exchange(weights, {}), location, *data_file, *model.message.mutable_graph());
        data_file->flush();
    }
    write_message(std::move(model.message), weights, model_file);
    model_file.flush();

    SavedFiles files{.written = {path}, .unused = data_files_except(path, location)};
    if (data_file) {
        files.written.push_back(path.parent_path() / location);
        data_file->publish();
    }
    model_file.publish();
    return files;
}

}  // namespace sardonyx
