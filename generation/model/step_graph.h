#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generation/model/model_folder.h"
#include "graph/model.h"

// A decoder's graph is rewritten into one that makes a generator's step:
//
//     tokens, positions -> the layers, with their caches in pages or in place -> the wanted rows -> logits -> sampling

namespace sardonyx::generation {

/// The names of its inputs and outputs, beside those of the caches. All are int64 unless they say otherwise.
namespace step_value {
inline constexpr const char* kTokens = "tokens";                   ///< [batch, tokens]
inline constexpr const char* kPositions = "positions";             ///< [batch, tokens]
inline constexpr const char* kFirstPositions = "first positions";  ///< [sequences]
inline constexpr const char* kLengths = "lengths";                 ///< [sequences], with the fresh tokens.
inline constexpr const char* kCapacity = "capacity";  ///< [1]: the tokens that a growing cache has room for.
inline constexpr const char* kIsLong = "is long";     ///< bool [1]: whether texts are beyond the length switch.
inline constexpr const char* kRows = "rows";          ///< [rows]: which of all tokens get logits.
inline constexpr const char* kSamplingNumbers = "sampling numbers";
inline constexpr const char* kSamplingCounts = "sampling counts";

inline constexpr const char* kLogits = "logits";  ///< float32 [rows, vocabulary]
inline constexpr const char* kSampled = "sampled";
inline constexpr const char* kLogProbabilities = "log-probabilities";
}  // namespace step_value

/// The layers that see equally far share their pages.
struct PageGroup {
    std::string input;
    int64_t behind;
    size_t page_bytes = 0;
};

/// A cache that is a tensor. One that grows is written in place, and any other is replaced in each step.
struct CarriedCache {
    std::string input;
    std::string output;
    ElementType type;
    Shape empty_shape;
    bool grows;
    bool stacks;
};

struct StepLayout {
    std::vector<PageGroup> page_groups;
    std::vector<CarriedCache> carried;
    int64_t vocabulary = 0;

    /// Once a text is longer, the model computes all of it differently.
    std::optional<int64_t> switch_length;

    bool mixes_rows = false;       ///< Whether a token's result depends on the others in its step.
    bool takes_batches = false;    ///< Whether the first axis of the tokens may be above 1.
    bool takes_one_token = false;  ///< Whether the second must be 1.
    std::string paging_obstacle;   ///< Why there are no pages.
};

/// Replaces the model's graph, inputs and outputs. Throws if it is no decoder that a generator can run.
StepLayout make_step_graph(Model& model, const ModelFolder& folder, int64_t context_length, ElementType cache_type);

}  // namespace sardonyx::generation
