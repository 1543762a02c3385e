#include <algorithm>
#include <cstring>
#include <fstream>
#include <functional>

#include "runtime/profiling/diagnostics.h"
#include "runtime/session/option_names.h"
#include "tools/onnx_run/diff/onnx_runtime_library.h"
#include "tools/onnx_run/diff/side.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

using sardonyx::ElementType;
using sardonyx::Tensor;
using sardonyx::Value;
using Object = OnnxRuntimeLibrary::Object;

// The ABI's kinds of value.
constexpr int kTensorKind = 1;
constexpr int kSequenceKind = 2;
constexpr int kMapKind = 3;

/// A field of a protobuf message that holds text or another message.
std::string protobuf_field(int number, const std::string& contents) {
    std::string field(1, static_cast<char>(number << 3 | 2));
    std::size_t size = contents.size();
    for (; size >= 0x80; size >>= 7) {
        field += static_cast<char>(size | 0x80);
    }
    return field + static_cast<char>(size) + contents;
}

/// Protobuf merges messages that follow each other, so this after a model's bytes gives its graph more outputs.
std::string declare_outputs(const Names& names) {
    constexpr int kGraphOfModel = 7;
    constexpr int kOutputOfGraph = 12;
    constexpr int kNameOfValue = 1;
    std::string graph;
    for (const std::string& name : names) {
        graph += protobuf_field(kOutputOfGraph, protobuf_field(kNameOfValue, name));
    }
    return protobuf_field(kGraphOfModel, graph);
}

template <typename Range, typename Projection>
auto pointers_to(const Range& range, const Projection& pointer) {
    std::vector<decltype(std::invoke(pointer, *range.begin()))> pointers(range.size());
    std::ranges::transform(range, pointers.begin(), pointer);
    return pointers;
}

/// Copies values to and from ONNX Runtime.
class ValueCopier {
public:
    explicit ValueCopier(const OnnxRuntimeLibrary& api)
        : api_(api), allocator_(api.get<void*>("GetAllocatorWithDefaultOptions")) {}

    [[nodiscard]] Object send(const Value& value) const {
        if (value.kind() == Value::Kind::kTensor) {
            return send_tensor(value.tensor());
        }
        const bool is_map = value.kind() == Value::Kind::kMap;
        std::vector<Object> parts;
        for (const Value& part : is_map ? std::vector<Value>{value.map_keys(), value.map_values()}
                                        : std::vector(value.elements().begin(), value.elements().end())) {
            parts.push_back(send(part));
        }
        return api_.make("Value", "CreateValue", pointers_to(parts, &Object::get).data(), parts.size(),
                         is_map ? kMapKind : kSequenceKind);
    }

    [[nodiscard]] Value receive(void* value) const {
        if (value == nullptr || api_.get<int>("HasValue", value) == 0) {
            return {};
        }
        const int kind = api_.get<int>("GetValueType", value);
        if (kind == kTensorKind) {
            return receive_tensor(value);
        }
        std::vector<Value> parts(api_.get<std::size_t>("GetValueCount", value));
        for (int index = 0; index < std::ssize(parts); ++index) {
            parts[index] = receive(api_.make("Value", "GetValue", value, index, allocator_).get());
        }
        return kind == kMapKind ? Value::map(parts[0].tensor(), parts[1].tensor()) : Value::sequence(parts);
    }

private:
    [[nodiscard]] Object send_tensor(const Tensor& tensor) const {
        Object value = api_.make("Value", "CreateTensorAsOrtValue", allocator_, tensor.shape().data(),
                                 tensor.shape().size(), require_shared_number(static_cast<int>(tensor.type())));
        if (tensor.type() == ElementType::kString) {
            const auto texts = pointers_to(tensor.values<std::string>(), &std::string::c_str);
            api_.call("FillStringTensor", value.get(), texts.data(), texts.size());
        } else if (tensor.byte_size() > 0) {
            std::memcpy(api_.get<void*>("GetTensorMutableData", value.get()), tensor.data(), tensor.byte_size());
        }
        return value;
    }

    [[nodiscard]] Tensor receive_tensor(void* value) const {
        const Object info = api_.make("TensorTypeAndShapeInfo", "GetTensorTypeAndShape", value);
        std::vector<std::int64_t> shape(api_.get<std::size_t>("GetDimensionsCount", info.get()));
        api_.call("GetDimensions", info.get(), shape.data(), shape.size());
        Tensor tensor(
            static_cast<ElementType>(require_shared_number(api_.get<int>("GetTensorElementType", info.get()))), shape);
        if (tensor.type() == ElementType::kString) {
            for (std::size_t index = 0; std::string & text : tensor.mutable_values<std::string>()) {
                text.resize(api_.get<std::size_t>("GetStringTensorElementLength", value, index));
                api_.call("GetStringTensorElement", value, text.size(), index++, text.data());
            }
        } else if (tensor.byte_size() > 0) {
            std::memcpy(tensor.mutable_data(), api_.get<void*>("GetTensorMutableData", value), tensor.byte_size());
        }
        return tensor;
    }

    /// After the 4-bit types, the ABI numbers types otherwise than ONNX does.
    static int require_shared_number(int type) {
        if (type > static_cast<int>(ElementType::kFloat4E2M1)) {
            refuse("a value of element type {} cannot pass between the engines", type);
        }
        return type;
    }

    const OnnxRuntimeLibrary& api_;
    void* allocator_;
};

class OnnxRuntimeSide final : public Side {
public:
    OnnxRuntimeSide(std::string model, SessionFlags flags, const std::string& library)
        : api_(library),
          environment_(api_.make("Env", "CreateEnv", static_cast<int>(sardonyx::LogLevel::kFatal), "onnx_run")),
          model_(std::move(model)),
          flags_(std::move(flags)),
          outputs_(sardonyx::diagnostics::outline_file(model_, flags_.options()).graph.outputs) {}

    /// The passes are ours, and mean nothing to it.
    [[nodiscard]] Observation observe(const std::vector<sardonyx::NamedValue>& inputs, const Names& values,
                                      const Names& /*disabled_passes*/) const override {
        const ValueCopier copier(api_);
        std::vector<Object> initializers;
        const Object session = load(values, copier, initializers);

        std::vector<const char*> names;
        std::vector<Object> feeds;
        for (const auto& [name, value] : inputs) {
            if (value.kind() != Value::Kind::kNone) {
                names.push_back(name.c_str());
                feeds.push_back(copier.send(value));
            }
        }
        std::vector<void*> results(values.size());
        api_.call("Run", session.get(), static_cast<void*>(nullptr), names.data(),
                  pointers_to(feeds, &Object::get).data(), feeds.size(),
                  pointers_to(values, &std::string::c_str).data(), values.size(), results.data());

        Observation observation{.description = fmt::format("ONNX Runtime {}, level {}", api_.version(), flags_.level)};
        for (void* result : results) {
            observation.values.push_back(copier.receive(api_.own("Value", result).get()));
        }
        return observation;
    }

private:
    /// The session uses the `initializers` where they lie.
    Object load(Names values, const ValueCopier& copier, std::vector<Object>& initializers) const {
        constexpr int kAllLevels = 99;
        const auto level =
            static_cast<int>(std::ranges::find(SessionFlags::kLevels, flags_.level) - SessionFlags::kLevels.begin());
        const Object options = api_.make("SessionOptions", "CreateSessionOptions");
        api_.call("SetSessionGraphOptimizationLevel", options.get(), flags_.level == "all" ? kAllLevels : level);
        api_.call("SetIntraOpNumThreads", options.get(), flags_.threads);
        for (const std::string& library : flags_.custom_libraries) {
            api_.call("RegisterCustomOpsLibrary_V2", options.get(), std::filesystem::absolute(library).c_str());
        }
        for (const std::string& argument : flags_.initializers) {
            const Assignment given = require_assignment(argument, "--initializer");
            initializers.push_back(copier.send(sardonyx::load_value(given.text).value));
            api_.call("AddInitializer", options.get(), given.name.c_str(), initializers.back().get());
        }

        std::erase_if(values, [&](const std::string& name) { return std::ranges::count(outputs_, name) > 0; });
        if (values.empty()) {
            return api_.make("Session", "CreateSession", environment_.get(), model_.c_str(), options.get());
        }
        api_.call("AddSessionConfigEntry", options.get(), std::string(sardonyx::kDataFolderKey).c_str(),
                  std::filesystem::absolute(model_).parent_path().c_str());
        std::string bytes(std::filesystem::file_size(model_), '\0');
        std::ifstream(model_, std::ios::binary).read(bytes.data(), std::ssize(bytes));
        bytes += declare_outputs(values);
        return api_.make("Session", "CreateSessionFromArray", environment_.get(), bytes.data(), bytes.size(),
                         options.get());
    }

    OnnxRuntimeLibrary api_;
    Object environment_;
    std::string model_;
    SessionFlags flags_;
    Names outputs_;
};

}  // namespace

std::unique_ptr<Side> make_onnx_runtime_side(const std::string& model, const SessionFlags& flags,
                                             const std::string& library) {
    return std::make_unique<OnnxRuntimeSide>(model, flags, library);
}

}  // namespace onnx_run
