#include <cstdlib>

#include "fixture.h"

namespace {

Ort::Value strings(const std::vector<const char*>& texts) {
    const auto size = static_cast<int64_t>(texts.size());
    Ort::Value value =
        Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &size, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
    value.FillStringTensor(texts.data(), texts.size());
    return value;
}

struct CountingAllocator : OrtAllocator {
    CountingAllocator() : OrtAllocator{.version = ORT_API_VERSION} {
        Alloc = [](OrtAllocator* self, size_t size) {
            ++static_cast<CountingAllocator*>(self)->blocks;
            return std::malloc(size);
        };
        Free = [](OrtAllocator* self, void* block) {
            --static_cast<CountingAllocator*>(self)->blocks;
            std::free(block);
        };
        Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
            return static_cast<const CountingAllocator*>(self)->memory;
        };
    }

    Ort::MemoryInfo memory = host();
    int blocks = 0;
};

TEST(Shared, ATensorBorrowsABufferThatMayBeLarger) {
    std::array<float, 7> buffer{0, 1, 2, 3, 4, 5, 6};
    const std::array<int64_t, 2> shape{2, 3};
    Ort::Value value = Ort::Value::CreateTensor(host(), buffer.data(), buffer.size(), shape.data(), 2);
    EXPECT_EQ(&value.At<float>({1, 2}), &buffer[5]);
    EXPECT_EQ(value.GetTensorSizeInBytes(), 24);
    EXPECT_TRUE(value.HasValue() && value.IsTensor() && !value.IsSparseTensor());
    EXPECT_THAT(value.GetTypeInfo().GetTensorTypeAndShapeInfo().GetShape(), ElementsAre(2, 3));
    EXPECT_EQ(value.GetTensorMemoryInfo().GetAllocatorName(), "Cpu");
    EXPECT_EQ(value.GetTensorMemoryInfo().GetDeviceType(), OrtMemoryInfoDeviceType_CPU);

    EXPECT_THAT([&] { value.At<float>({2, 0}); }, fails_with(ORT_INVALID_ARGUMENT));
    EXPECT_THAT([&] { Ort::Value::CreateTensor(host(), buffer.data(), 5, shape.data(), 2); },
                fails_with(ORT_INVALID_ARGUMENT));
    EXPECT_THROW(tensor({-1}, {}), Ort::Exception);
}

TEST(Ours, ElementTypesKeepTheirNumbersAndWidths) {
    const int64_t size = 8;
    for (const auto& [type, bytes] : {std::pair{ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, 16},
                                      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4, 4},
                                      {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2, 2},
                                      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2, 2}}) {
        const Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &size, 1, type);
        EXPECT_EQ(value.GetTensorTypeAndShapeInfo().GetElementType(), type);
        EXPECT_EQ(value.GetTensorSizeInBytes(), bytes);
    }
}

TEST(Shared, MemoryOfTheClientsAllocatorGoesBackToIt) {
    CountingAllocator allocator;
    const int64_t size = 3;
    {
        const Ort::Value allocated = Ort::Value::CreateTensor<float>(&allocator, &size, 1);
        const Ort::Value adopted = Ort::Value::CreateTensor(&allocator, allocator.Alloc(&allocator, 12), 12, &size, 1,
                                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
        EXPECT_EQ(allocator.blocks, 2);
    }
    EXPECT_EQ(allocator.blocks, 0);
}

TEST(Shared, MemoryInfoIsReadBack) {
    const Ort::MemoryInfo memory("Cuda", OrtArenaAllocator, 1, OrtMemTypeDefault);
    EXPECT_EQ(memory.GetDeviceId(), 1);
    EXPECT_EQ(memory.GetDeviceType(), OrtMemoryInfoDeviceType_GPU);
    EXPECT_EQ(memory.GetAllocatorType(), OrtArenaAllocator);
    EXPECT_EQ(memory.GetMemoryType(), OrtMemTypeDefault);
    EXPECT_FALSE(memory == host());
    EXPECT_TRUE(host() == host());
}

TEST(Shared, StringsAreCopiedInAndOut) {
    Ort::Value value = strings({"one", "", "three"});
    value.FillStringTensorElement("é", 0);
    *value.GetResizedStringTensorElementBuffer(2, 1) = '3';
    EXPECT_EQ(value.GetStringTensorElement(0), "é");

    std::string joined(value.GetStringTensorDataLength(), ' ');
    std::array<size_t, 3> offsets{};
    value.GetStringTensorContent(joined.data(), joined.size(), offsets.data(), offsets.size());
    EXPECT_EQ(joined, "é3");
    EXPECT_THAT(offsets, ElementsAre(0, 2, 2));
    EXPECT_THROW(value.GetStringTensorContent(joined.data(), 1, offsets.data(), offsets.size()), Ort::Exception);
    EXPECT_THROW(value.GetStringTensorElement(3), Ort::Exception);
}

TEST(Shared, EachKindOfValueIsDescribed) {
    const Ort::Env env;
    const Ort::Session session(env, "kinds.onnx", Ort::SessionOptions());
    const Ort::TypeInfo list = session.GetInputTypeInfo(1).GetSequenceTypeInfo().GetSequenceElementType();
    EXPECT_EQ(list.GetTensorTypeAndShapeInfo().GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64);

    const Ort::TypeInfo maybe = session.GetInputTypeInfo(3);
    EXPECT_EQ(maybe.GetONNXType(), ONNX_TYPE_OPTIONAL);
    EXPECT_EQ(maybe.GetOptionalTypeInfo().GetOptionalElementType().GetONNXType(), ONNX_TYPE_TENSOR);

    const Ort::TypeInfo row = session.GetOutputTypeInfo(2).GetSequenceTypeInfo().GetSequenceElementType();
    EXPECT_EQ(row.GetMapTypeInfo().GetMapKeyType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64);
    EXPECT_EQ(row.GetMapTypeInfo().GetMapValueType().GetTensorTypeAndShapeInfo().GetElementType(),
              ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
}

TEST(Shared, EachKindOfValuePassesThroughARun) {
    const Ort::Env env;
    Ort::Session session(env, "kinds.onnx", Ort::SessionOptions());
    std::vector<Ort::Value> members;
    members.push_back(tensor<int64_t>({1}, {4}));
    members.push_back(tensor<int64_t>({2}, {5, 6}));
    const std::array inputs{strings({"a", "bc"}), Ort::Value::CreateSequence(members),
                            Ort::Value::CreateMap(strings({"b"}), tensor({1}, {7}))};
    const std::array input_names{"text", "list", "table"};
    const std::array output_names{"same_text", "joined", "rows", "is_given"};
    const auto outputs = session.Run({}, input_names.data(), inputs.data(), 3, output_names.data(), 4);

    Ort::AllocatorWithDefaultOptions allocator;
    EXPECT_EQ(outputs[0].GetStringTensorElement(1), "bc");
    EXPECT_THAT(elements<int64_t>(outputs[1]), ElementsAre(4, 5, 6));
    ASSERT_EQ(outputs[2].GetCount(), 1);
    const Ort::Value row = outputs[2].GetValue(0, allocator);
    EXPECT_EQ(row.GetTypeInfo().GetONNXType(), ONNX_TYPE_MAP);
    EXPECT_THAT(elements<int64_t>(row.GetValue(0, allocator)), ElementsAre(1, 2));
    EXPECT_THAT(elements(row.GetValue(1, allocator)), ElementsAre(0, 7));
    EXPECT_THROW(row.GetValue(2, allocator), Ort::Exception);
    EXPECT_FALSE(*outputs[3].GetTensorData<bool>());
}

}  // namespace

TEST(Ours, AMemoryInfoTakesAnyNameButNoTensorLiesThere) {
    const Ort::MemoryInfo memory("WebGPU_Buf", OrtDeviceAllocator, 0, OrtMemTypeDefault);
    EXPECT_EQ(memory.GetAllocatorName(), "WebGPU_Buf");
    float element = 0;
    EXPECT_THAT([&] { Ort::Value::CreateTensor(memory, &element, 1, nullptr, 0); },
                fails_with(ORT_INVALID_ARGUMENT, "WebGPU_Buf"));
}
