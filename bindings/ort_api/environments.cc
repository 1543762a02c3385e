#include "bindings/ort_api/environments.h"

#include "bindings/ort_api/memory.h"
#include "bindings/ort_api/table.h"

namespace sardonyx::ort {
namespace {

struct ThreadingOptions {
    int intra_op = 0;
    int inter_op = 0;
    bool may_spin = true;
};

/// Our arena needs no tuning, so only the limit is kept.
struct ArenaOptions {
    std::size_t limit = 0;
};

std::unique_ptr<GrowingEnvironment> create_environment(const LogCallback& callback, int log_level,
                                                       std::string_view log_id, const ThreadingOptions* threading) {
    EnvironmentOptions options;
    options.set_log_level(log_level_from(log_level)).set_log_id(log_id).set_log_callback(callback);
    if (threading != nullptr) {
        options.set_global_threads(threading->intra_op, threading->inter_op);
        if (!threading->may_spin) {
            options.set_spin_duration({});
        }
    }
    return std::make_unique<GrowingEnvironment>(options, threading != nullptr);
}

void define_creation(Table& api) {
    api.define<"CreateEnv">([](int level, std::string_view id) { return create_environment({}, level, id, nullptr); });
    api.define<"CreateEnvWithGlobalThreadPools">([](int level, std::string_view id, const ThreadingOptions& threading) {
        return create_environment({}, level, id, &threading);
    });
    api.define<"CreateEnvWithCustomLogger">([](LoggingFunction log, void* argument, int level, std::string_view id) {
        return create_environment(log_callback_from(log, argument), level, id, nullptr);
    });
    api.define<"CreateEnvWithCustomLoggerAndGlobalThreadPools">(
        [](LoggingFunction log, void* argument, int level, std::string_view id, const ThreadingOptions& threading) {
            return create_environment(log_callback_from(log, argument), level, id, &threading);
        });
    api.define_release<GrowingEnvironment>("ReleaseEnv");
}

void define_threading(Table& api) {
    api.define<"CreateThreadingOptions">([] { return std::make_unique<ThreadingOptions>(); });
    api.define_release<ThreadingOptions>("ReleaseThreadingOptions");
    api.define<"SetGlobalIntraOpNumThreads">([](ThreadingOptions& options, int count) { options.intra_op = count; });
    api.define<"SetGlobalInterOpNumThreads">([](ThreadingOptions& options, int count) { options.inter_op = count; });
    api.define<"SetGlobalSpinControl">([](ThreadingOptions& options, int allowed) { options.may_spin = allowed != 0; });
}

std::unique_ptr<ArenaOptions> arena_options_from(const char* const* keys, const std::size_t* values,
                                                 std::size_t count) {
    auto options = std::make_unique<ArenaOptions>();
    for (std::size_t index = 0; index < count; ++index) {
        if (std::string_view(given(given(keys)[index])) == "max_mem") {
            options->limit = given(values)[index];
        }
    }
    return options;
}

void define_arenas(Table& api) {
    api.define<"CreateArenaCfg">([](std::size_t limit, int /*growth*/, int /*first_chunk*/, int /*waste*/) {
        return std::make_unique<ArenaOptions>(limit);
    });
    api.define<"CreateArenaCfgV2", arena_options_from>();
    api.define_release<ArenaOptions>("ReleaseArenaCfg");
    api.define<"CreateAndRegisterAllocator">(
        [](GrowingEnvironment& environment, const MemoryInfo& memory, const ArenaOptions* options) {
            require(memory.device() == Device(), "a shared arena must be of host memory");
            environment.add_arena(options != nullptr ? options->limit : 0);
        });
}

/// Sardonyx reports its use to nobody.
void ignore_telemetry(const GrowingEnvironment& /*environment*/) {}

}  // namespace

LogLevel log_level_from(int number) {
    if (number < 0 || number > static_cast<int>(LogLevel::kFatal)) {
        refuse("there is no log level " + std::to_string(number));
    }
    return static_cast<LogLevel>(number);
}

LogCallback log_callback_from(LoggingFunction function, void* argument) {
    return [log = given(function), argument](const LogRecord& record) {
        log(argument, static_cast<int>(record.level), "sardonyx", std::string(record.logger_id).c_str(), "",
            std::string(record.message).c_str());
    };
}

Environment GrowingEnvironment::current() const {
    const std::scoped_lock lock(mutex_);
    return environment_;
}

void GrowingEnvironment::add_arena(std::size_t limit) {
    const std::scoped_lock lock(mutex_);
    require(!has_arena_, "the environment has an arena already");
    environment_ = Environment(options_.set_log_level(environment_.log_level()).set_shared_arena(limit));
    has_arena_ = true;
}

void define_environments(Table& api) {
    define_creation(api);
    define_threading(api);
    define_arenas(api);
    api.define<"UpdateEnvWithCustomLogLevel">(
        [](GrowingEnvironment& environment, int level) { environment.current().set_log_level(log_level_from(level)); });
    api.define<"EnableTelemetryEvents", ignore_telemetry>();
    api.define<"DisableTelemetryEvents", ignore_telemetry>();
    api.define<"SetLanguageProjection">([](const GrowingEnvironment& /*environment*/, int /*language*/) {});
}

}  // namespace sardonyx::ort
