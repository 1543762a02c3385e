#include "generation/model/model_folder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/io/input_file.h"
#include "runtime/profiling/diagnostics.h"

namespace sardonyx::generation {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t kMaxSettingsBytes = 16 << 20;
constexpr int kMaxSettingsDepth = 100;

/// Python writes infinities and NaN as words that JSON lacks. No setting that matters here has one.
std::string without_bare_words(std::string text) {
    bool is_quoted = false;
    for (size_t index = 0; index < text.size(); ++index) {
        is_quoted ^= text[index] == '"';
        index += is_quoted && text[index] == '\\' ? 1 : 0;
        for (const std::string_view word : {"Infinity", "NaN"}) {
            if (!is_quoted && text.compare(index, word.size(), word) == 0) {
                text.replace(index, word.size(), "0" + std::string(word.size() - 1, ' '));
            }
        }
    }
    return text;
}

/// One file of settings. One that is missing has none.
class SettingsFile {
public:
    explicit SettingsFile(fs::path path) : path_(std::move(path)) {
        if (!fs::exists(path_)) {
            return;
        }
        const InputFile file(path_);
        refuse_if(file.size() > kMaxSettingsBytes, "it is larger than 16 MiB");
        std::string text(file.size(), ' ');
        file.read(0, std::as_writable_bytes(std::span(text)));
        refuse_if(text.find('\0') != std::string::npos, "it is not text in UTF-8");
        const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
            refuse_if(depth > kMaxSettingsDepth, "it is nested too deeply");
            return true;
        };
        try {
            root_ = Json::parse(without_bare_words(std::move(text)), limit_depth, true, /*ignore_comments=*/true);
        } catch (const Json::exception& error) {
            refuse_if(true, error.what());
        }
        refuse_if(!root_.is_object(), "it is not a JSON object");
    }

    [[nodiscard]] bool exists() const { return root_.is_object(); }

    /// The first of these JSON pointers that leads to something other than null, or else null.
    [[nodiscard]] Json first_of(std::initializer_list<std::string> pointers) const {
        for (const std::string& pointer : pointers) {
            if (root_.contains(Json::json_pointer(pointer)) && !root_.at(Json::json_pointer(pointer)).is_null()) {
                return root_.at(Json::json_pointer(pointer));
            }
        }
        return {};
    }

    [[nodiscard]] std::optional<int64_t> count(std::initializer_list<std::string> pointers) const {
        const Json value = first_of(pointers);
        refuse_if(!value.is_null() && (!value.is_number_integer() || value.get<int64_t>() <= 0),
                  fmt::format("{} must be a positive integer, not {}", *pointers.begin(), value.dump()));
        return value.is_null() ? std::nullopt : std::optional(value.get<int64_t>());
    }

    [[nodiscard]] std::optional<std::string> text(const std::string& pointer) const {
        const Json value = first_of({pointer});
        refuse_if(!value.is_null() && !value.is_string(),
                  fmt::format("{} must be text, not {}", pointer, value.dump()));
        return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
    }

    /// It may be one token or a list.
    void add_tokens(std::initializer_list<std::string> pointers, std::vector<TokenId>& tokens) const {
        for (const Json& token : first_of(pointers)) {
            refuse_if(!token.is_number_integer(),
                      fmt::format("{} must be token ids, not {}", *pointers.begin(), token.dump()));
            if (std::ranges::count(tokens, token.get<TokenId>()) == 0) {
                tokens.push_back(token.get<TokenId>());
            }
        }
    }

private:
    void refuse_if(bool is_wrong, std::string_view cause) const {
        if (is_wrong) {
            fail(ErrorCode::kInvalidModel, "cannot read '{}': {}", path_.string(), cause);
        }
    }

    fs::path path_;
    Json root_;
};

fs::path find_model_file(const fs::path& folder) {
    std::vector<std::string> found;
    for (const fs::path& place : {folder, folder / "onnx"}) {
        for (const char* usual : {"model.onnx", "decoder_model_merged.onnx"}) {
            if (fs::exists(place / usual)) {
                return place / usual;
            }
        }
        std::error_code missing;
        for (const fs::directory_entry& entry : fs::directory_iterator(place, missing)) {
            if (entry.path().extension() == ".onnx" && !entry.path().filename().string().starts_with("._")) {
                found.push_back(entry.path().lexically_relative(folder));
            }
        }
    }
    std::ranges::sort(found);
    if (found.empty()) {
        fail(ErrorCode::kFileError, "there is no ONNX file in '{}' or its folder 'onnx'", folder.string());
    }
    require(found.size() == 1, "'{}' has several models, so give the path of one: {}", folder.string(),
            fmt::to_string(fmt::join(found, ", ")));
    return folder / found.front();
}

fs::path folder_of(const fs::path& path) {
    if (fs::is_directory(path)) {
        return path;
    }
    const fs::path parent = fs::absolute(path).parent_path();
    const bool has_settings = fs::exists(parent / "config.json") || fs::exists(parent / "genai_config.json");
    return parent.filename() == "onnx" && !has_settings ? parent.parent_path() : parent;
}

}  // namespace

ModelFolder::ModelFolder(const fs::path& path) : folder(folder_of(path)), file(path) {
    const SettingsFile genai(folder / "genai_config.json");
    if (fs::is_directory(path)) {
        const std::optional<std::string> listed = genai.text("/model/decoder/filename");
        file = listed ? folder / *listed : find_model_file(folder);
    }
    if (genai.exists()) {
        for (const std::string role :
             {"inputs/input_ids", "inputs/attention_mask", "inputs/position_ids", "outputs/logits"}) {
            if (const std::optional<std::string> name = genai.text("/model/decoder/" + role)) {
                names[role.substr(role.find('/') + 1)] = *name;
            }
        }
        genai.add_tokens({"/model/eos_token_id"}, stop_tokens);
        context_length = genai.count({"/model/context_length"});
        head_size = genai.count({"/model/decoder/head_size"});
        return;
    }
    const SettingsFile config(folder / "config.json");
    SettingsFile(folder / "generation_config.json").add_tokens({"/eos_token_id"}, stop_tokens);
    config.add_tokens({"/eos_token_id", "/text_config/eos_token_id"}, stop_tokens);
    context_length = config.count(
        {"/max_position_embeddings", "/text_config/max_position_embeddings", "/n_positions", "/max_seq_len"});
    head_size = config.count({"/head_dim", "/text_config/head_dim"});
}

std::string ModelFolder::name_of(const std::string& role) const {
    const auto renamed = names.find(role);
    return renamed != names.end() ? renamed->second : role;
}

}  // namespace sardonyx::generation

std::filesystem::path sardonyx::diagnostics::model_file_of(const std::filesystem::path& path) {
    return std::filesystem::is_directory(path) ? generation::ModelFolder(path).file : path;
}
