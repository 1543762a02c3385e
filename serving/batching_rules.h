#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/session/settings.h"
#include "sardonyx/session.h"

namespace sardonyx::serving {

using Inputs = std::vector<NamedValue>;

/// Which requests to a model may run together, and how.
///
/// The graph must show that no row reaches another. A trial must then show that a row's results depend neither on its
/// place nor on the batch's size, nor on padding where there is to be any.
class BatchingRules {
public:
    /// `skips_padding` says that the optimiser has found the hidden tokens of a text to reach no result.
    BatchingRules(const std::filesystem::path& model, const Settings& settings, const Session& session,
                  bool skips_padding);

    /// For a session whose requests only take turns.
    explicit BatchingRules(std::string obstacle) : obstacle_(std::move(obstacle)) {}

    [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
    [[nodiscard]] bool pads() const { return mask_.has_value(); }

    /// Puts the inputs in the model's order. Returns their rows, or zero if they must run alone.
    std::int64_t arrange(Inputs& inputs) const;

    /// Both are arranged.
    [[nodiscard]] bool fit_together(const Inputs& left, const Inputs& right) const;

    /// Gives each request's outputs. `output_names` is not empty.
    [[nodiscard]] std::vector<std::vector<Value>> run_together(const Session& session,
                                                               std::span<const Inputs* const> requests,
                                                               const std::vector<std::string>& output_names,
                                                               const RunOptions& options) const;

private:
    [[nodiscard]] bool may_be_padded(const Inputs& inputs) const;
    [[nodiscard]] bool agree_together(const Session& session, const std::vector<Inputs>& requests) const;
    void try_padding(const Session& session);

    std::string obstacle_;
    std::vector<ValueInfo> inputs_;
    std::optional<size_t> mask_;           // The input that hides padding.
    std::set<std::string> token_outputs_;  // Those whose second axis is the tokens'.
};

}  // namespace sardonyx::serving
