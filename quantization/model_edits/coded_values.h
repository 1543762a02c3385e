#pragma once

#include <map>
#include <set>
#include <string>

#include "quantization/model_edits/source_model.h"

namespace sardonyx::quantization {

/// Where a statically quantised graph has a QuantizeLinear and a DequantizeLinear: before its static layers, and around
/// the sums and pooling between its convolutions, so that engines can stay in codes from one to the next.
///
///     Conv - Relu - Q DQ - Conv - Q DQ - Add - Relu - Q DQ - Conv
///                     \__________________/
struct CodedValues {
    CodedValues(const proto::Graph& graph, const std::set<const proto::Node*>& static_layers);

    /// Whether a node reads this input after its trip through the codes.
    [[nodiscard]] bool reads_decoded(const proto::Node& node, int input) const;

    /// For each coded value, the one whose range it takes.
    std::map<std::string, std::string> range_sources;

    /// For a value that is a sum after a Relu, that sum. Its codes start at zero, so they do the Relu's work.
    std::map<std::string, std::string> sums;

private:
    void code(const std::string& value);

    std::set<const proto::Node*> static_layers_;
    std::set<std::string> from_codes_;  // The results of static convolutions, and of the nodes between those.
    std::map<std::string, std::string> pooled_from_;
};

}  // namespace sardonyx::quantization
