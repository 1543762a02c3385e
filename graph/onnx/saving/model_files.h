#pragma once

#include <filesystem>

#include "graph/onnx/saving/model_encoding.h"
#include "graph/onnx/saving/model_writer.h"

namespace sardonyx {

/// Writes a model, and beside it a file of weights if they are large or the source had one. Whenever the process stops,
/// the path holds a whole model with its data: the earlier one or this one. It deletes nothing. Throws `kFileError`.
SavedFiles write_model_files(EncodedModel model, const std::filesystem::path& path);

/// The name, type and shape of an initializer.
proto::Tensor without_elements(const NamedTensor& weight);

}  // namespace sardonyx
