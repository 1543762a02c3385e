#include "core/io/npy.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>
#include <string_view>

#include "core/fail.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/geometry.h"
#include "core/tensor/truth_values.h"

namespace sardonyx {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

struct TypeCode {
    std::string_view code;
    ElementType type;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"b1", ElementType::kBool},
    {"i1", ElementType::kInt8},
    {"i2", ElementType::kInt16},
    {"i4", ElementType::kInt32},
    {"i8", ElementType::kInt64},
    {"u1", ElementType::kUInt8},
    {"u2", ElementType::kUInt16},
    {"u4", ElementType::kUInt32},
    {"u8", ElementType::kUInt64},
    {"f2", ElementType::kFloat16},
    {"f4", ElementType::kFloat32},
    {"f8", ElementType::kFloat64},
    {"c8", ElementType::kComplex64},
    {"c16", ElementType::kComplex128},
});

struct Header {
    ElementType type = ElementType::kUndefined;
    bool big_endian = false;
    size_t character_size = 0;  ///< Of strings, which are bytes or UTF-32.
    size_t item_size = 0;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
};

/// Reads the header, which is a Python literal: `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
public:
    explicit HeaderParser(std::string_view text) : rest_(text) {}

    Header parse() {
        Header header;
        expect("{");
        while (!accept("}")) {
            read_entry(header);
            accept(",");
        }
        require(header.type != ElementType::kUndefined && header.fortran_order && header.shape,
                "the .npy header must have 'descr', 'fortran_order' and 'shape'");
        return header;
    }

private:
    void read_entry(Header& header) {
        const std::string_view key = read_string();
        expect(":");
        if (key == "descr") {
            read_type(header);
        } else if (key == "fortran_order") {
            header.fortran_order = read_boolean();
        } else {
            require(key == "shape", "the .npy header has the unknown key '{}'", key);
            header.shape = read_shape();
        }
    }

    void read_type(Header& header) {
        require(!accept("["), "the .npy file holds a structured array, but only plain arrays can be read");
        const std::string_view descriptor = read_string();
        const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
        header.big_endian = descriptor.starts_with('>');
        require(code != "O",
                "the .npy file holds pickled Python objects: save the array after astype(str) or astype(float)");
        if (code.find_first_of("SU") == 0) {
            uint32_t length = 0;
            const auto [end, error] = std::from_chars(code.data() + 1, code.data() + code.size(), length);
            require(length > 0 && end == code.data() + code.size(), "the .npy header has the malformed dtype '{}'",
                    descriptor);
            header.type = ElementType::kString;
            header.character_size = code.front() == 'U' ? sizeof(char32_t) : 1;
            header.item_size = length * header.character_size;
            return;
        }
        const auto* entry = std::ranges::find(kTypeCodes, code, &TypeCode::code);
        require(entry != kTypeCodes.end(),
                "the .npy file has dtype '{}', but only numbers, bool and strings can be read", descriptor);
        header.type = entry->type;
        header.item_size = element_size(entry->type);
    }

    bool read_boolean() {
        if (accept("True")) {
            return true;
        }
        expect("False");
        return false;
    }

    Shape read_shape() {
        Shape shape;
        expect("(");
        while (!accept(")")) {
            int64_t size = 0;
            const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
            require(error == std::errc(), "the .npy header is malformed: expected the size of an axis");
            rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
            shape.push_back(size);
            accept("L");  // Python 2 wrote long integers with this suffix.
            accept(",");
        }
        return shape;
    }

    std::string_view read_string() {
        const char quote = accept("\"") ? '"' : '\'';
        if (quote == '\'') {
            expect("'");
        }
        const std::size_t length = rest_.find(quote);
        require(length != std::string_view::npos, "the .npy header is malformed: a string does not end");
        const std::string_view text = rest_.substr(0, length);
        rest_.remove_prefix(length + 1);
        return text;
    }

    bool accept(std::string_view token) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        if (!rest_.starts_with(token)) {
            return false;
        }
        rest_.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) { require(accept(token), "the .npy header is malformed: expected {}", token); }

    std::string_view rest_;
};

/// Removes the first `size` bytes of `file` and returns them.
std::string_view take(std::string_view& file, std::size_t size) {
    require(size <= file.size(), "the .npy file is cut short within its header");
    const std::string_view front = file.substr(0, size);
    file.remove_prefix(size);
    return front;
}

/// Leaves only the elements in `file`.
Header take_header(std::string_view& file) {
    require(file.starts_with(kMagic), "this is not a .npy file: it does not start with NumPy's signature");
    file.remove_prefix(kMagic.size());
    const int version = static_cast<unsigned char>(take(file, 2).front());
    require(version >= 1 && version <= 3, "the .npy file has version {}, but only 1 to 3 can be read", version);

    const std::string_view length_field = take(file, version == 1 ? 2 : 4);
    std::uint32_t length = 0;
    std::memcpy(&length, length_field.data(), length_field.size());
    return HeaderParser(take(file, length)).parse();
}

/// Where the file has each element.
Geometry stored_order(const Header& header) {
    Shape last_axis_first;
    for (size_t axis = header.shape->size(); axis-- > 0;) {
        last_axis_first.push_back(static_cast<int64_t>(axis));
    }
    return Geometry::dense(header.type, *header.shape, *header.fortran_order ? Layout(last_axis_first) : Layout());
}

void copy_from_fortran_order(std::string_view elements, const Header& header, Tensor& tensor) {
    const Geometry source = stored_order(header);
    auto* target = static_cast<char*>(tensor.mutable_data());
    for (size_t index = 0; index < tensor.element_count(); ++index) {
        const auto position = static_cast<size_t>(source.offset_of(static_cast<int64_t>(index)));
        elements.copy(target + index * header.item_size, header.item_size, position * header.item_size);
    }
}

std::string utf32_to_utf8(std::string_view item, bool big_endian) {
    std::u32string characters(item.size() / sizeof(char32_t), 0);
    std::memcpy(characters.data(), item.data(), item.size());
    characters.resize(characters.find_last_not_of(U'\0') + 1);
    std::string text;
    for (const char32_t stored : characters) {
        const std::uint32_t code = big_endian ? __builtin_bswap32(stored) : std::uint32_t{stored};
        const auto character = static_cast<utf8proc_int32_t>(code);
        require(utf8proc_codepoint_valid(character),
                "the .npy file has a string with the code {:#x}, which is no character", code);
        std::array<utf8proc_uint8_t, 4> bytes{};
        text.append(reinterpret_cast<const char*>(bytes.data()), utf8proc_encode_char(character, bytes.data()));
    }
    return text;
}

/// NumPy pads each string with zeros.
Tensor decode_strings(std::string_view elements, const Header& header) {
    Tensor tensor(ElementType::kString, *header.shape);
    const Geometry source = stored_order(header);
    for (int64_t index = 0; std::string & text : tensor.mutable_values<std::string>()) {
        const std::string_view item = elements.substr(source.offset_of(index++) * header.item_size, header.item_size);
        text = header.character_size == 1 ? std::string(item.substr(0, item.find_last_not_of('\0') + 1))
                                          : utf32_to_utf8(item, header.big_endian);
    }
    return tensor;
}

void reverse_byte_order(std::span<char> bytes, ElementType type) {
    const bool complex = type == ElementType::kComplex64 || type == ElementType::kComplex128;
    const size_t number_size = element_size(type) / (complex ? 2 : 1);
    for (size_t offset = 0; offset < bytes.size(); offset += number_size) {
        std::ranges::reverse(bytes.subspan(offset, number_size));
    }
}

}  // namespace

Tensor decode_npy(std::span<const std::byte> file) {
    return decode_npy(StoredBytes(file));
}

Tensor decode_npy(const StoredBytes& file) {
    // All that version 1 can have. Longer headers are for types with fields.
    constexpr size_t kLongestHeader = 65535 + 12;
    std::vector<std::byte> buffer;
    const auto text_of = [&](const StoredBytes& part) {
        const Bytes bytes = part.read(buffer);
        return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    };
    const StoredBytes start = file.part(0, std::min(file.size(), kLongestHeader));
    std::string_view rest = text_of(start);
    const Header header = take_header(rest);
    const size_t header_size = start.size() - rest.size();
    const StoredBytes elements = file.part(header_size, file.size() - header_size);
    const Shape& shape = *header.shape;

    // Checked before allocating, so that a damaged header cannot ask for more memory than the file holds.
    const auto count = static_cast<size_t>(element_count(shape));
    require(count <= elements.size() / header.item_size,
            "the .npy file is cut short: {} {} takes {} bytes for each element, but it holds {} in all",
            type_name(header.type), to_string(shape), header.item_size, elements.size());
    if (header.type == ElementType::kString) {
        return decode_strings(text_of(elements), header);
    }

    const size_t byte_size = count * header.item_size;
    Tensor tensor = Tensor::uninitialized(header.type, shape);
    const std::span<char> bytes(static_cast<char*>(tensor.mutable_data()), byte_size);
    if (*header.fortran_order) {
        copy_from_fortran_order(text_of(elements), header, tensor);
    } else {
        elements.part(0, byte_size).copy_to(static_cast<std::byte*>(tensor.mutable_data()));
    }
    if (header.big_endian) {
        reverse_byte_order(bytes, header.type);
    }
    return header.type == ElementType::kBool ? truth_values(shape, bytes) : tensor;
}

std::string encode_npy(const Tensor& tensor) {
    const auto* entry = std::ranges::find(kTypeCodes, tensor.type(), &TypeCode::type);
    require(entry != kTypeCodes.end(), "a {} tensor cannot be written as .npy: use .pb", type_name(tensor.type()));

    std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                     element_size(tensor.type()) == 1 ? '|' : '<', entry->code,
                                     fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");

    // Version 1 is enough, since the rank limit keeps the header far below 64 kB. Padding aligns the elements.
    constexpr size_t kPrefixSize = kMagic.size() + 4;
    header.resize(round_up(kPrefixSize + header.size() + 1, kAlignment) - kPrefixSize, ' ');
    header.back() = '\n';

    std::string file(kMagic);
    file.reserve(kPrefixSize + header.size() + tensor.byte_size());
    file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
    file += header;
    file += std::string_view(static_cast<const char*>(tensor.data()), tensor.byte_size());
    return file;
}

}  // namespace sardonyx
