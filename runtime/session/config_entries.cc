#include "runtime/session/config_entries.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "core/option_reader.h"
#include "core/platform/cpu_features.h"
#include "runtime/session/option_names.h"
#include "runtime/session/settings.h"
#include "runtime/session/thread_counts.h"

namespace sardonyx {
namespace {

constexpr const char* kMapWeightsKey = "session.map_weights";
constexpr const char* kPaddingKey = "session.padding";
constexpr const char* kDisabledPassesKey = "optimization.disable_specified_optimizers";

std::vector<std::string> split_names(std::string list) {
    std::ranges::replace_if(list, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
    std::istringstream words(list);
    return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

/// Programs name ONNX Runtime's passes, and rely on it to pass over those that it lacks.
void warn_of_unknown_passes(const std::string& list, const Logger& logger) {
    const std::vector<std::string_view> known = pass_names();
    for (const std::string& name : split_names(list)) {
        if (std::ranges::find(known, name) == known.end()) {
            logger.write(LogLevel::kWarning,
                         fmt::format("a pass to disable is ignored: there is no optimiser pass '{}'; the passes are {}",
                                     name, fmt::join(known, ", ")));
        }
    }
}

TokenPadding read_padding(const std::string& value) {
    const std::string choice =
        OptionReader("config entry", {{kPaddingKey, value}}).choice(kPaddingKey, {"auto", "skip", "zeros"});
    if (choice == "auto") {
        return TokenPadding::kAuto;
    }
    return choice == "skip" ? TokenPadding::kSkip : TokenPadding::kZeros;
}

Float32Product read_float32_product(OptionReader& reader, const Logger& logger) {
    const std::string choice = reader.choice("cpu.float32_product", {"packed", "eigen", "bfloat16", "forced_bfloat16"});
    if (choice == "bfloat16" && !multiplies_bfloat16()) {
        logger.write(LogLevel::kWarning, "products stay in float32, because bfloat16 needs AVX-512 BF16");
        return Float32Product::kPacked;
    }
    if (choice.ends_with("bfloat16")) {
        return Float32Product::kBFloat16;
    }
    return choice == "eigen" ? Float32Product::kEigen : Float32Product::kPacked;
}

}  // namespace

void add_config_entry(Settings& settings, const std::string& key, const std::string& value) {
    require(!key.empty(), "a config entry needs a key");
    if (key == kDataFolderKey) {
        require(value.find('\0') == std::string::npos, "config entry '{}' has a NUL in it", key);
        settings.reading.data_sources.folder = value;
    } else if (key == kMapWeightsKey) {
        settings.reading.map_weights = OptionReader("config entry", {{key, value}}).flag(key, false);
    } else if (key == kPaddingKey) {
        settings.optimizer.padding = read_padding(value);
    } else if (key == kDisabledPassesKey) {
        for (const std::string& name : split_names(value)) {
            settings.optimizer.disabled_passes.emplace(name);
        }
    }
    settings.config[key] = value;
}

ConfigEntries ConfigEntries::read(const std::map<std::string, std::string>& entries, const Logger& logger) {
    const std::string spin_key = "session.intra_op.spin_duration_us";
    OptionReader reader("config entry", entries);
    ConfigEntries config;

    const std::chrono::microseconds spin(reader.number(spin_key, 0, kLongestSpin.count()));
    const bool may_spin = reader.flag("session.intra_op.allow_spinning", true);
    require(may_spin || spin.count() == 0, "config entry '{}' is set, but spinning is switched off", spin_key);
    if (!may_spin || entries.contains(spin_key)) {
        config.spin = spin;
    }
    config.allows_cpu_fallback = !reader.flag("session.disable_cpu_ep_fallback", false);
    config.float32_product = read_float32_product(reader, logger);

    warn_of_unknown_passes(reader.text(kDisabledPassesKey, ""), logger);
    reader.ignore({kDataFolderKey, kMapWeightsKey, kPaddingKey});
    // One team of threads does both kinds of work, and a session uses its environment's arena unasked.
    reader.ignore({"session.inter_op.allow_spinning", "session.use_env_allocators"});
    reader.warn_of_unknown_keys(logger);
    return config;
}

}  // namespace sardonyx
