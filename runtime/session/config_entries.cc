#include "runtime/session/config_entries.h"

#include "core/fail.h"
#include "core/option_reader.h"
#include "core/platform/cpu_features.h"
#include "runtime/session/thread_counts.h"

namespace sardonyx {
namespace {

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

const char* const kDataFolderKey = "session.model_external_initializers_file_folder_path";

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

    reader.ignore({kDataFolderKey});
    // One team of threads does both kinds of work, and a session uses its environment's arena unasked.
    reader.ignore({"session.inter_op.allow_spinning", "session.use_env_allocators"});
    reader.warn_of_unknown_keys(logger);
    return config;
}

}  // namespace sardonyx
