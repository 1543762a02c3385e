#include "graph/onnx/saving/model_writer.h"

#include "graph/onnx/saving/model_files.h"
#include "graph/onnx/saving/source_recorder.h"

namespace sardonyx {

ModelWriter::ModelWriter() : recorder_(std::make_unique<SourceRecorder>()) {}

ModelWriter::~ModelWriter() = default;

void ModelWriter::note_folded(const Node& node, const std::vector<Tensor>& results) {
    recorder_->add_folded(node, results);
}

EncodedModel ModelWriter::encode(const std::function<void(Graph&)>& simplify) const {
    const SourceRecord& record = recorder_->record();
    return encode_model(restate_model(record, simplify), record);
}

SavedFiles ModelWriter::write(const std::filesystem::path& path, const std::function<void(Graph&)>& simplify) const {
    return write_model_files(encode(simplify), path);
}

}  // namespace sardonyx
