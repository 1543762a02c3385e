#include "core/io/npy.h"

#include <gtest/gtest.h>

#include <numeric>
#include <string>

#include "core/tensor/tensor_elements.h"
#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

Tensor decode(const std::string& file) {
    return decode_npy(std::as_bytes(std::span(file)));
}

std::string npy_file(const std::string& header, const std::string& elements, char version = 1) {
    std::string length(version == 1 ? 2 : 4, '\0');
    length[0] = static_cast<char>(header.size());
    return "\x93NUMPY"s + version + '\0' + length + header + elements;
}

std::string header_of(const std::string& descriptor, const std::string& shape, const std::string& fortran = "False") {
    return "{'descr': " + descriptor + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }";
}

TEST(Npy, RoundTripsTypesAndShapes) {
    for (const ElementType type : {ElementType::kFloat16, ElementType::kFloat32, ElementType::kFloat64,
                                   ElementType::kBool, ElementType::kInt8, ElementType::kUInt64}) {
        for (const Shape& shape : {Shape{}, Shape{5}, Shape{2, 0}, Shape{2, 3, 4}}) {
            std::vector<int64_t> elements(element_count(shape));
            std::iota(elements.begin(), elements.end(), 0);
            const Tensor tensor = tensor_from_integers(type, shape, elements);
            EXPECT_TRUE(identical(decode(encode_npy(tensor)), tensor)) << type_name(type) << to_string(shape);
        }
    }
}

TEST(Npy, WritesTheHeaderThatNumpyDoes) {
    const std::string file = encode_npy(Tensor(ElementType::kFloat32, {3}));
    EXPECT_EQ(file.size(), 128 + 3 * sizeof(float));
    EXPECT_THAT(file, testing::StartsWith("\x93NUMPY\x01\x00\x76\x00"s + header_of("'<f4'", "(3,)")));
}

TEST(Npy, ReadsFortranOrderAndBigEndian) {
    const Tensor tensor = decode(npy_file(header_of("'>i2'", "(2, 3)", "True"), "\0\1\0\2\0\3\0\4\0\5\1\0"s));
    EXPECT_THAT(to_integers(tensor), ElementsAre(1, 3, 5, 2, 4, 256));
}

TEST(Npy, ReadsOtherVersionsAndSpellings) {
    const std::string header = R"({"shape":(2L,),"fortran_order":False,"descr":"|b1"})";
    for (const char version : {'\1', '\2', '\3'}) {
        EXPECT_THAT(to_integers(decode(npy_file(header, "\0\7"s, version))), ElementsAre(0, 1));
    }
}

TEST(Npy, ReadsStringsAsUtf8WithoutTheirPadding) {
    const Tensor tensor = decode(npy_file(header_of("'<U2'", "(2,)"), "\xE9\0\0\0\0\0\0\0a\0\0\0b\0\0\0"s));
    EXPECT_THAT(tensor.values<std::string>(), ElementsAre("\xC3\xA9", "ab"));
    EXPECT_THAT([] { decode(npy_file(header_of("'<U1'", "(1,)"), "\0\xD8\0\0"s)); }, is_refused_with("0xd800"));
}

TEST(Npy, RefusesEveryTruncation) {
    const std::string file = encode_npy(Tensor(ElementType::kInt32, {2, 2}));
    for (size_t size = 0; size < file.size(); ++size) {
        EXPECT_THAT([&] { decode(file.substr(0, size)); }, is_refused_with(".npy file"));
    }
}

TEST(Npy, SaysWhatIsWrongWithAHeader) {
    const std::vector<std::pair<std::string, std::string>> headers_and_words{
        {header_of("'<M8[s]'", "(1,)"), "<M8[s]"},
        {header_of("'|O'", "(1,)"), "astype(str)"},
        {header_of("'<U0'", "(1000000000000,)"), "<U0"},
        {header_of("'<U4000000000'", "(4000000000,)"), "cut short"},
        {header_of("[('a', '<f4')]", "(1,)"), "structured"},
        {header_of("'<f4'", "(-1,)"), "negative"},
        {header_of("'<f4'", "(1000000000000,)"), "cut short"},
        {header_of("'<f4'", "(99999999999999999999,)"), "malformed"},
        {"{'descr': '<f4'}", "must have"},
        {"{'descr", "malformed"},
    };
    for (const auto& entry : headers_and_words) {
        EXPECT_THAT([&] { decode(npy_file(entry.first, "1234")); }, is_refused_with(entry.second));
    }
}

TEST(Npy, RefusesToWriteTypesThatNumpyLacks) {
    EXPECT_THAT([] { encode_npy(Tensor(ElementType::kBFloat16, {1})); }, is_refused_with("bfloat16"));
}

}  // namespace
}  // namespace sardonyx
