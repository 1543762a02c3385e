#pragma once

#include <vector>

#include "graph/onnx/format/tensor_codec.h"
#include "graph/onnx/saving/restated_model.h"

namespace sardonyx {

/// A model whose initializers have not been copied into its message. They all belong to the main graph.
struct EncodedModel {
    proto::Model message;
    std::vector<NamedTensor> initializers;
    bool has_external_data = false;  ///< Whether its source kept weights in another file, as it then will.
};

/// Gives every value a name of its own, which is that of the source wherever possible.
EncodedModel encode_model(RestatedModel restated, const SourceRecord& record);

}  // namespace sardonyx
