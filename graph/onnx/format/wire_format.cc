#include "graph/onnx/format/wire_format.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "graph/onnx/format/reading_limits.h"

namespace sardonyx {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

CodedInputStream stream_of(Bytes bytes) {
    return CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
}

void require_well_formed(bool condition) {
    if (!condition) {
        fail(ErrorCode::kInvalidModel, "it is not in the ONNX format, or is damaged");
    }
}

/// Whether messages lie `levels` deep. Text or weights may pass for a message, but never for many within each other.
bool nests_to(Bytes fields, int levels) {
    CodedInputStream stream = stream_of(fields);
    while (const std::uint32_t tag = levels > 0 ? stream.ReadTag() : 0) {
        std::uint32_t length = 0;
        if (WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
            if (!WireFormatLite::SkipField(&stream, tag)) {
                return false;
            }
        } else if (!stream.ReadVarint32(&length) || !stream.Skip(static_cast<int>(length))) {
            return false;
        } else if (nests_to(fields.subspan(stream.CurrentPosition() - length, length), levels - 1)) {
            return true;
        }
    }
    return levels == 0;
}

void merge(Bytes fields, google::protobuf::MessageLite& message) {
    CodedInputStream stream = stream_of(fields);
    const bool is_parsed = message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
    if (!is_parsed && nests_to(fields, CodedInputStream::GetDefaultRecursionLimit())) {
        fail(ErrorCode::kInvalidModel, "its subgraphs or types are nested deeper than the limit of {}",
             kMaxSubgraphDepth);
    }
    require_well_formed(is_parsed);
}

/// Lets protobuf walk the fields of a message, and read only a block around the start of each.
class FieldSource final : public google::protobuf::io::CopyingInputStream {
public:
    explicit FieldSource(const StoredBytes& bytes) : bytes_(bytes) {}

    int Read(void* buffer, int size) override {
        const size_t start = position_;
        const int count = Skip(size);
        bytes_.part(start, count).copy_to(static_cast<std::byte*>(buffer));
        return count;
    }

    int Skip(int count) override {
        const size_t skipped = std::min<size_t>(count, bytes_.size() - position_);
        position_ += skipped;
        return static_cast<int>(skipped);
    }

private:
    const StoredBytes& bytes_;
    size_t position_ = 0;
};

std::vector<StoredBytes> parse_fields(CodedInputStream& stream, const StoredBytes& bytes, int field_number,
                                      google::protobuf::MessageLite& message) {
    // Other fields are parsed in batches, because their nodes may hold all of the weights.
    constexpr size_t kBatchSize = size_t{256} << 10;
    const std::uint32_t wanted_tag = WireFormatLite::MakeTag(field_number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
    const auto position = [&] { return static_cast<size_t>(stream.CurrentPosition()); };

    std::vector<std::byte> buffer;
    size_t unparsed = 0;
    const auto parse_up_to = [&](size_t end) {
        if (end > unparsed) {
            merge(bytes.part(unparsed, end - unparsed).read(buffer), message);
        }
        unparsed = end;
    };
    std::vector<StoredBytes> values;
    while (position() < bytes.size()) {
        const size_t field_start = position();
        const std::uint32_t tag = stream.ReadTag();
        if (tag == wanted_tag || field_start - unparsed >= kBatchSize) {
            parse_up_to(field_start);
        }
        if (tag != wanted_tag) {
            require_well_formed(WireFormatLite::SkipField(&stream, tag));
            continue;
        }
        std::uint64_t length = 0;
        require_well_formed(stream.ReadVarint64(&length));
        if (length > bytes.size() - position()) {
            fail(ErrorCode::kInvalidModel, "it is cut short, or not in the ONNX format: {} bytes are missing",
                 length - (bytes.size() - position()));
        }
        values.push_back(bytes.part(position(), length));
        stream.Skip(static_cast<int>(length));
        unparsed = position();
    }
    parse_up_to(bytes.size());
    return values;
}

}  // namespace

std::vector<StoredBytes> parse_except(const StoredBytes& bytes, int field_number,
                                      google::protobuf::MessageLite& message) {
    if (bytes.size() > std::numeric_limits<int>::max()) {
        fail(ErrorCode::kInvalidModel, "it is larger than the 2 GB that the ONNX format allows without external data");
    }
    if (bytes.is_in_memory()) {
        std::vector<std::byte> unused;
        CodedInputStream stream = stream_of(bytes.read(unused));
        return parse_fields(stream, bytes, field_number, message);
    }
    constexpr int kBlockSize = 512;
    FieldSource source(bytes);
    google::protobuf::io::CopyingInputStreamAdaptor blocks(&source, kBlockSize);
    CodedInputStream stream(&blocks);
    return parse_fields(stream, bytes, field_number, message);
}

}  // namespace sardonyx
