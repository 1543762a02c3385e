#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tools/onnx_run/diff/graph_values.h"
#include "tools/onnx_run/session_flags.h"

namespace onnx_run {

/// What one load and run of a model gave.
struct Observation {
    std::vector<sardonyx::Value> values;
    std::map<std::string, std::string> forms;  ///< As `list_forms` has them. Another engine shows none.
    std::map<std::string, int> rewrites;
    std::string description;  ///< Such as `level all on cpu`.
};

/// One way to run a model.
class Side {
public:
    virtual ~Side() = default;

    /// Loads the model anew, so that any value of its main graph can be asked for.
    [[nodiscard]] virtual Observation observe(const std::vector<sardonyx::NamedValue>& inputs, const Names& values,
                                              const Names& disabled_passes) const = 0;
};

std::unique_ptr<Side> make_own_side(const std::string& model, const SessionFlags& flags);

/// `library` is the path of ONNX Runtime's library, or `onnxruntime` for the one that is installed. It runs on the CPU.
std::unique_ptr<Side> make_onnx_runtime_side(const std::string& model, const SessionFlags& flags,
                                             const std::string& library);

}  // namespace onnx_run
