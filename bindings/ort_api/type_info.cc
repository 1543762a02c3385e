#include "bindings/ort_api/type_info.h"

#include "bindings/element_type_names.h"
#include "bindings/ort_api/table.h"

namespace sardonyx::ort {
namespace {

/// The ABI has ONNX's numbers up to this type, which it lacks, and gives the later ones a number less.
constexpr int kSkippedType = static_cast<int>(ElementType::kFloat8E8M0);
constexpr int kLastType = static_cast<int>(ElementType::kInt2);

TypeInfo holding(ValueKind kind, const TypeInfo& contents, ElementType key_type = ElementType::kUndefined) {
    return {.kind = kind, .key_type = key_type, .contents = std::make_shared<TypeInfo>(contents)};
}

TypeInfo tensor_of(ElementType type) {
    return {.kind = ValueKind::kTensor, .tensor = {.type = type}};
}

/// Reads a type such as `seq(map(int64,tensor(float)))`.
TypeInfo parse_type(std::string_view text) {
    const std::size_t bracket = text.find('(');
    const std::string_view head = text.substr(0, bracket);
    const std::string_view inside = text.substr(bracket + 1, text.size() - bracket - 2);
    if (head == "map") {
        const std::size_t comma = inside.find(',');
        return holding(ValueKind::kMap, parse_type(inside.substr(comma + 1)),
                       element_type_named(inside.substr(0, comma)));
    }
    if (head == "seq" || head == "optional") {
        return holding(head == "seq" ? ValueKind::kSequence : ValueKind::kOptional, parse_type(inside));
    }
    return tensor_of(element_type_named(inside));
}

/// -1 if a size is free.
std::int64_t element_count_of(const TensorInfo& info) {
    std::int64_t count = 1;
    for (const std::int64_t size : info.sizes) {
        if (size < 0) {
            return -1;
        }
        require(!__builtin_mul_overflow(count, size, &count), "the shape has too many elements");
    }
    return count;
}

void copy_sizes(const TensorInfo& info, std::int64_t* sizes, std::size_t capacity) {
    const std::span<std::int64_t> wanted = array_of(sizes, std::min(capacity, info.sizes.size()));
    std::copy_n(info.sizes.begin(), wanted.size(), wanted.begin());
}

void copy_symbols(const TensorInfo& info, const char** symbols, std::size_t capacity) {
    const std::span<const char*> wanted = array_of(symbols, std::min(capacity, info.sizes.size()));
    for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
        wanted[axis] = axis < info.symbols.size() ? info.symbols[axis].c_str() : "";
    }
}

template <ValueKind kind>
const TypeInfo* if_of_kind(const TypeInfo& info) {
    return info.kind == kind ? &info : nullptr;
}

std::unique_ptr<TypeInfo> copy_of_contents(const TypeInfo& info) {
    return std::make_unique<TypeInfo>(*given(info.contents.get()));
}

void define_tensor_info(Table& api) {
    api.define_release<TensorInfo>("ReleaseTensorTypeAndShapeInfo");
    api.define<"GetTensorElementType">([](const TensorInfo& info) { return number_of(info.type); });
    api.define<"GetDimensionsCount">([](const TensorInfo& info) { return info.sizes.size(); });
    api.define<"GetDimensions", copy_sizes>();
    api.define<"GetSymbolicDimensions", copy_symbols>();
    api.define<"GetTensorShapeElementCount", element_count_of>();
    api.define_plain("TensorTypeAndShape_HasShape", [](const TensorInfo* info) { return info->has_shape; });
}

}  // namespace

ValueKind kind_of(const Value& value) {
    switch (value.kind()) {
        case Value::Kind::kTensor:
            return ValueKind::kTensor;
        case Value::Kind::kSequence:
            return ValueKind::kSequence;
        case Value::Kind::kMap:
            return ValueKind::kMap;
        default:
            return ValueKind::kUnknown;
    }
}

ElementType element_type_from(int number) {
    if (number < 1 || number >= kLastType) {
        refuse("there is no element type " + std::to_string(number));
    }
    return static_cast<ElementType>(number < kSkippedType ? number : number + 1);
}

int number_of(ElementType type) {
    const int number = static_cast<int>(type);
    if (number == kSkippedType || number > kLastType) {
        refuse("ONNX Runtime's API has no number for " + std::string(type_name(type)));
    }
    return number < kSkippedType ? number : number - 1;
}

TensorInfo TensorInfo::of(const Tensor& tensor) {
    return {.type = tensor.type(), .has_shape = true, .sizes = {tensor.shape().begin(), tensor.shape().end()}};
}

TypeInfo TypeInfo::of(const Value& value) {
    switch (value.kind()) {
        case Value::Kind::kTensor:
            return {.kind = ValueKind::kTensor, .tensor = TensorInfo::of(value.tensor())};
        case Value::Kind::kMap:
            return holding(ValueKind::kMap, tensor_of(value.map_values().type()), value.map_keys().type());
        case Value::Kind::kSequence: {
            // An empty sequence does not know the type of its elements, and those of any other differ in shape.
            const std::span<const Value> elements = value.elements();
            TypeInfo element = elements.empty() ? tensor_of(ElementType::kUndefined) : of(elements.front());
            element.tensor = {.type = element.tensor.type};
            return holding(ValueKind::kSequence, element);
        }
        default:
            return {};
    }
}

TypeInfo TypeInfo::of(const ValueInfo& declared) {
    TypeInfo info = parse_type(declared.type);
    info.tensor.has_shape = declared.shape.has_value();
    for (const Dimension& dimension : declared.shape.value_or(std::vector<Dimension>())) {
        info.tensor.sizes.push_back(dimension.size.value_or(-1));
        info.tensor.symbols.push_back(dimension.name);
    }
    return info;
}

void define_type_info(Table& api) {
    define_tensor_info(api);
    api.define_release<TypeInfo>("ReleaseTypeInfo");
    api.define<"GetOnnxTypeFromTypeInfo">([](const TypeInfo& info) { return info.kind; });
    api.define<"CastTypeInfoToTensorInfo">(
        [](const TypeInfo& info) { return info.kind == ValueKind::kTensor ? &info.tensor : nullptr; });
    api.define<"CastTypeInfoToSequenceTypeInfo", if_of_kind<ValueKind::kSequence>>();
    api.define<"CastTypeInfoToMapTypeInfo", if_of_kind<ValueKind::kMap>>();
    api.define<"CastTypeInfoToOptionalTypeInfo", if_of_kind<ValueKind::kOptional>>();
    api.define<"GetSequenceElementType", copy_of_contents>();
    api.define<"GetMapValueType", copy_of_contents>();
    api.define<"GetOptionalContainedTypeInfo", copy_of_contents>();
    api.define<"GetMapKeyType">([](const TypeInfo& info) { return number_of(info.key_type); });
}

}  // namespace sardonyx::ort
