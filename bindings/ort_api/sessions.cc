#include "bindings/ort_api/sessions.h"

#include <array>
#include <chrono>
#include <ctime>

#include "bindings/ort_api/custom_operators/domains.h"
#include "bindings/ort_api/environments.h"
#include "bindings/ort_api/memory.h"
#include "bindings/ort_api/session_options.h"
#include "bindings/ort_api/table.h"
#include "bindings/ort_api/type_info.h"

namespace sardonyx::ort {
namespace {

using Clock = std::chrono::system_clock;

/// The ABI has a container for packed weights to be shared. An environment shares them unasked.
struct UnusedContainer {};

/// The microseconds tell apart the sessions of one second.
std::string profile_path(const std::string& prefix, Clock::time_point now) {
    const std::time_t seconds = Clock::to_time_t(now);
    std::tm local{};
    std::array<char, 32> date{};
    std::strftime(date.data(), date.size(), "_%F_%H-%M-%S_", localtime_r(&seconds, &local));
    const auto microseconds = (now - Clock::from_time_t(seconds)) / std::chrono::microseconds(1);
    return prefix + date.data() + std::to_string(microseconds) + ".json";
}

template <typename Source>
std::unique_ptr<OpenSession> open(const GrowingEnvironment& environment, const Source& model, const Options* given) {
    Options options = given != nullptr ? *given : Options();
    if (options.uses_global_threads) {
        require(environment.has_threads(), "the session is to use global threads, but the environment has none");
        options.set_intra_op_threads(0).set_inter_op_threads(0);
    }
    options.set_memory_pattern(options.uses_memory_pattern);
    for (const auto& op : operators_of(options.custom_domains)) {
        options.add_custom_operator(op);
    }
    if (options.log_level) {
        options.set_log_level(*options.log_level);
    }
    std::uint64_t profile_start = 0;
    if (options.profile_prefix) {
        const Clock::time_point now = Clock::now();
        options.set_profile_path(profile_path(*options.profile_prefix, now));
        profile_start = now.time_since_epoch() / std::chrono::nanoseconds(1);
    }
    return std::make_unique<OpenSession>(Session(model, options, environment.current()), profile_start);
}

std::unique_ptr<OpenSession> open_file(const GrowingEnvironment& environment, std::string_view path,
                                       const Options* options) {
    return open(environment, std::filesystem::path(path), options);
}

std::unique_ptr<OpenSession> open_bytes(const GrowingEnvironment& environment, const std::byte* bytes, std::size_t size,
                                        const Options* options) {
    return open(environment, array_of(bytes, size), options);
}

void define_opening(Table& api) {
    api.define<"CreateSession", open_file>();
    api.define<"CreateSessionFromArray", open_bytes>();
    api.define_release<OpenSession>("ReleaseSession");

    api.define<"CreatePrepackedWeightsContainer">([] { return std::make_unique<UnusedContainer>(); });
    api.define_release<UnusedContainer>("ReleasePrepackedWeightsContainer");
    api.define<"CreateSessionWithPrepackedWeightsContainer">(
        [](const GrowingEnvironment& environment, std::string_view path, const Options* options,
           UnusedContainer* /*container*/) { return open_file(environment, path, options); });
    api.define<"CreateSessionFromArrayWithPrepackedWeightsContainer">(
        [](const GrowingEnvironment& environment, const std::byte* bytes, std::size_t size, const Options* options,
           UnusedContainer* /*container*/) { return open_bytes(environment, bytes, size, options); });
}

/// What the ABI asks of one of a session's lists of values.
template <auto list>
struct Listing {
    static std::size_t count(const OpenSession& session) { return entries(session).size(); }

    static char* name(const OpenSession& session, std::size_t index, Allocator& allocator) {
        return text_for_client(allocator, entry(session, index).name);
    }

    static std::unique_ptr<TypeInfo> type(const OpenSession& session, std::size_t index) {
        return std::make_unique<TypeInfo>(TypeInfo::of(entry(session, index)));
    }

    static const std::vector<ValueInfo>& entries(const Session& session) { return (session.*list)(); }

    static const ValueInfo& entry(const OpenSession& session, std::size_t index) {
        require(index < count(session), "the index is out of range");
        return entries(session)[index];
    }
};

void define_listings(Table& api) {
    using Inputs = Listing<&Session::inputs>;
    using Outputs = Listing<&Session::outputs>;
    using Defaults = Listing<&Session::overridable_initializers>;
    api.define<"SessionGetInputCount", Inputs::count>();
    api.define<"SessionGetInputName", Inputs::name>();
    api.define<"SessionGetInputTypeInfo", Inputs::type>();
    api.define<"SessionGetOutputCount", Outputs::count>();
    api.define<"SessionGetOutputName", Outputs::name>();
    api.define<"SessionGetOutputTypeInfo", Outputs::type>();
    api.define<"SessionGetOverridableInitializerCount", Defaults::count>();
    api.define<"SessionGetOverridableInitializerName", Defaults::name>();
    api.define<"SessionGetOverridableInitializerTypeInfo", Defaults::type>();
}

template <std::string ModelMetadata::* field>
char* metadata_text(const ModelMetadata& metadata, Allocator& allocator) {
    return text_for_client(allocator, metadata.*field);
}

char* look_up_property(const ModelMetadata& metadata, Allocator& allocator, std::string_view key) {
    const auto property = metadata.properties.find(std::string(key));
    return property != metadata.properties.end() ? text_for_client(allocator, property->second) : nullptr;
}

void list_property_keys(const ModelMetadata& metadata, Allocator& allocator, char**& keys, std::int64_t& count) {
    std::vector<ClientArray<char>> texts;
    texts.reserve(metadata.properties.size());
    for (const auto& [key, value] : metadata.properties) {
        texts.emplace_back(text_for_client(allocator, key), ReturnToAllocator{&allocator});
    }
    keys = allocate_array<char*>(allocator, texts.size()).release();
    count = std::ssize(texts);
    std::ranges::transform(texts, keys, [](ClientArray<char>& text) { return text.release(); });
}

void define_metadata(Table& api) {
    api.define<"SessionGetModelMetadata">(
        [](const OpenSession& session) { return std::make_unique<ModelMetadata>(session.metadata()); });
    api.define_release<ModelMetadata>("ReleaseModelMetadata");
    api.define<"ModelMetadataGetProducerName", metadata_text<&ModelMetadata::producer_name>>();
    api.define<"ModelMetadataGetDomain", metadata_text<&ModelMetadata::domain>>();
    api.define<"ModelMetadataGetDescription", metadata_text<&ModelMetadata::description>>();
    api.define<"ModelMetadataGetGraphName", metadata_text<&ModelMetadata::graph_name>>();
    api.define<"ModelMetadataGetGraphDescription", metadata_text<&ModelMetadata::graph_description>>();
    api.define<"ModelMetadataGetVersion">([](const ModelMetadata& metadata) { return metadata.version; });
    api.define<"ModelMetadataLookupCustomMetadataMap", look_up_property>();
    api.define<"ModelMetadataGetCustomMetadataMapKeys", list_property_keys>();
}

}  // namespace

void define_sessions(Table& api) {
    define_opening(api);
    define_listings(api);
    define_metadata(api);
    api.define<"SessionGetProfilingStartTimeNs">([](const OpenSession& session) { return session.profile_start; });
    api.define<"SessionEndProfiling">([](const OpenSession& session, Allocator& allocator) {
        return text_for_client(allocator, session.end_profiling().string());
    });
}

}  // namespace sardonyx::ort
