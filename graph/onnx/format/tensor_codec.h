#pragma once

#include <map>
#include <memory>

#include "graph/onnx/format/external_data.h"
#include "onnx/format.pb.h"
#include "sardonyx/tensor.h"

namespace sardonyx {

/// The `data_location` of a tensor whose elements lie in another file.
inline constexpr int kExternalLocation = 1;

struct NamedTensor {
    std::string name;
    Tensor tensor;
};

/// Decodes a message that is already parsed. Only external data stays where it lies.
Tensor decode_tensor(const proto::Tensor& message, ExternalData& external_data);

/// Decodes a serialised message. A large tensor refers to the bytes where they lie, and gives up their pages when it
/// is destroyed.
NamedTensor decode_tensor(const StoredBytes& serialised, ExternalData& external_data);

Tensor decode_sparse_tensor(const proto::SparseTensor& message, ExternalData& external_data);

/// The dense and sparse initializers that were parsed with a graph.
std::map<std::string, Tensor> decode_initializers(const proto::Graph& graph, ExternalData& external_data);

proto::Tensor encode_tensor(const Tensor& tensor);

}  // namespace sardonyx
