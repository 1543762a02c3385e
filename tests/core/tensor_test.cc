#include "sardonyx/tensor.h"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <vector>

#include "core/tensor/tensor_elements.h"
#include "sardonyx/value.h"
#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

using testing::ElementsAre;

constexpr ElementType kFloat = ElementType::kFloat32;

TEST(Tensor, StartsAsZeros) {
    const Tensor tensor(kFloat, {2, 2});
    EXPECT_EQ(Shape(tensor.shape()), (Shape{2, 2}));
    EXPECT_THAT(to_doubles(tensor), ElementsAre(0, 0, 0, 0));
    EXPECT_EQ(Tensor(kFloat, {}).element_count(), 1U);
    EXPECT_EQ(Tensor(kFloat, {0}).clone().byte_size(), 0U);
}

TEST(Tensor, PacksTypesSmallerThanAByte) {
    EXPECT_EQ(Tensor(ElementType::kInt4, {5}).byte_size(), 3U);
    EXPECT_EQ(Tensor(ElementType::kUInt2, {5}).byte_size(), 2U);
}

TEST(Tensor, CopiesShareElementsAndClonesDoNot) {
    Tensor tensor(ElementType::kString, {1});
    Tensor copy = tensor;
    const Tensor clone = tensor.clone();
    copy.mutable_values<std::string>()[0] = "changed";
    EXPECT_EQ(tensor.values<std::string>()[0], "changed");
    EXPECT_EQ(clone.values<std::string>()[0], "");
}

TEST(Tensor, WritesToBorrowedMemoryOnlyIfItIsNotConst) {
    std::vector<float> elements{1, 2};
    Tensor::borrow({2}, elements).mutable_values<float>()[1] = 5;
    EXPECT_THAT(elements, ElementsAre(1, 5));

    Tensor read_only = Tensor::borrow({2}, std::as_const(elements));
    EXPECT_EQ(read_only.data(), elements.data());
    EXPECT_THAT([&] { return read_only.mutable_data(); }, is_refused_with("read-only"));
}

TEST(Tensor, KeepsTheOwnerOfBorrowedMemoryAlive) {
    auto number = std::make_shared<float>(3);
    const std::weak_ptr<float> observer = number;
    Value value = reshaped(Tensor::borrow(kFloat, {}, number.get(), sizeof(float), number), {1, 1});
    number.reset();
    EXPECT_THAT(to_doubles(value.tensor()), ElementsAre(3));
    value = Value();
    EXPECT_TRUE(observer.expired());
}

TEST(Tensor, RefusesBadArguments) {
    const std::array<float, 3> elements{};
    const void* nothing = nullptr;
    EXPECT_THAT([&] { Tensor::borrow({4}, elements); }, is_refused_with("takes 16 bytes, but 12"));
    EXPECT_THAT([&] { Tensor::borrow(kFloat, {1}, nothing, 4); }, is_refused_with("null"));
    EXPECT_THAT([] { return Tensor(ElementType::kUndefined, {1}); }, is_refused_with("element type"));
    EXPECT_THAT([] { return Tensor(kFloat, {-1}); }, is_refused_with("negative"));
    EXPECT_THAT([] { return Tensor(kFloat, {INT64_MAX / 2}); }, is_refused_with("too large"));
    EXPECT_THAT([] { return Tensor(kFloat, {1}).values<double>(); }, is_refused_with("float, not double"));
}

TEST(TensorElements, AreReadFromUnalignedMemory) {
    alignas(int64_t) std::array<std::byte, 9> bytes{};
    const int64_t number = INT64_MAX - 1;
    std::memcpy(bytes.data() + 1, &number, sizeof(number));
    const Tensor unaligned = Tensor::borrow(ElementType::kInt64, {1}, bytes.data() + 1, sizeof(number));
    EXPECT_THAT(to_integers(unaligned), ElementsAre(number));

    const Tensor copy = aligned(unaligned);
    EXPECT_NE(copy.data(), unaligned.data());
    EXPECT_EQ(aligned(copy).data(), copy.data());
}

TEST(TensorElements, AreIdenticalOnlyWithTheSameTypeShapeAndBits) {
    const Tensor zero = scalar_tensor(kFloat, 0.0);
    EXPECT_TRUE(identical(zero, zero.clone()));
    EXPECT_FALSE(identical(zero, scalar_tensor(kFloat, -0.0)));
    EXPECT_FALSE(identical(zero, scalar_tensor(ElementType::kInt32, 0)));
    EXPECT_FALSE(identical(zero, reshaped(zero, {1})));
}

TEST(Value, HoldsEachKind) {
    const Tensor keys(ElementType::kInt64, {2});
    const Tensor values(kFloat, {2});
    EXPECT_EQ(Value().kind(), Value::Kind::kNone);
    EXPECT_EQ(Value(keys).tensor().data(), keys.data());
    EXPECT_EQ(Value::sequence({keys, values}).elements()[1].tensor().data(), values.data());
    EXPECT_EQ(Value::map(keys, values).map_keys().data(), keys.data());
    EXPECT_EQ(Value::map(keys, values).map_values().data(), values.data());
}

TEST(Value, RefusesTheWrongKind) {
    EXPECT_THAT([] { return Value::sequence({}).tensor(); }, is_refused_with("a sequence, not a tensor"));
    EXPECT_THAT([] { Value::map(Tensor(kFloat, {2}), Tensor(kFloat, {3})); }, is_refused_with("same length"));
}

}  // namespace
}  // namespace sardonyx
