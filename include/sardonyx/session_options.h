#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "sardonyx/environment.h"
#include "sardonyx/export.h"
#include "sardonyx/tensor.h"

namespace sardonyx {

/// Each level includes those before it.
enum class OptimizationLevel : std::uint8_t {
    kDisabled = 0,
    kBasic = 1,     ///< Constant folding and other simplifications that suit every provider.
    kExtended = 2,  ///< Fusions.
    kAll = 3,       ///< Layout propagation.
};

/// How to build a session. The session takes a copy, so later changes do not reach it.
class SARDONYX_API SessionOptions {
public:
    SessionOptions();
    SessionOptions(const SessionOptions& other);
    SessionOptions& operator=(const SessionOptions& other);
    ~SessionOptions();

    /// The default is `kAll`.
    SessionOptions& set_optimization_level(OptimizationLevel level);

    /// Switches off one optimiser pass. An unknown name throws an error that lists the known ones.
    SessionOptions& disable_pass(std::string_view name);

    /// The threads that work on one operator, the caller's included. The default, 0, is one for each available core.
    SessionOptions& set_intra_op_threads(int count);

    /// Whether working memory is kept from one run for the next. On by default.
    SessionOptions& set_memory_arena(bool enabled);

    /// Whether a run takes its working memory as one planned block, not buffer by buffer. On by default.
    SessionOptions& set_memory_pattern(bool enabled);

    /// Gives the elements of one of the model's initializers, in place of those in the file, which are then not read.
    /// Type and shape must be as the file declares. The session makes its own copy as it loads.
    SessionOptions& add_initializer(std::string_view name, const Tensor& tensor);

    /// The default is the environment's level.
    SessionOptions& set_log_level(LogLevel level);

private:
    friend class Session;
    struct State;

    std::unique_ptr<State> state_;
};

}  // namespace sardonyx
