#include <new>

#include "core/io/npy.h"
#include "kernels/cpu/image/image_decoder.h"
#include "kernels/cpu/image/orientation.h"
#include "tests/fuzz/refusal.h"
#include "tests/fuzz/targets.h"
#include "tools/onnx_run/inputs/json_file.h"
#include "tools/onnx_run/inputs/npz_file.h"
#include "tools/onnx_run/inputs/table_file.h"
#include "tools/onnx_run/inputs/text_file.h"

namespace sardonyx::fuzz {
namespace {

using Declared = std::vector<ValueInfo>;

ValueInfo tensor_input(const std::string& name, const std::string& type, ElementType element,
                       std::vector<Dimension> shape) {
    return {name, "tensor(" + type + ")", element, std::move(shape)};
}

const std::vector<Declared>& sets_of_inputs() {
    const Dimension batch{.name = "N"};
    static const std::vector<Declared> sets{
        {tensor_input("x", "float", ElementType::kFloat32, {batch, {3}})},
        {tensor_input("x", "float16", ElementType::kFloat16, {batch, {}, {2}})},
        {tensor_input("x", "uint8", ElementType::kUInt8, {batch, {1}}),
         tensor_input("y", "int64", ElementType::kInt64, {batch}),
         tensor_input("name", "string", ElementType::kString, {batch, {1}}),
         tensor_input("flag", "bool", ElementType::kBool, {})},
        {{"x", "tensor(double)", ElementType::kFloat64}},
        {{"x", "map(string,tensor(float))"}, {"y", "seq(tensor(int32))"}, {"flag", "optional(tensor(int4))"}},
    };
    return sets;
}

/// `onnx_run` refuses with a plain `runtime_error`, and says that memory ran out if it did.
template <typename Action>
void as_onnx_run(const Action& action) {
    try {
        allowing_refusal(action);
    } catch (const Error&) {
        throw;
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    } catch (const std::bad_alloc&) {      // NOLINT(bugprone-empty-catch)
    }
}

}  // namespace

void read_tensor_file(std::string_view file) {
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(file.data()), file.size());
    if (file.starts_with("\x93NUMPY")) {
        allowing_refusal([&] { decode_npy(std::as_bytes(bytes)); });
    } else if (file.starts_with("PK")) {
        as_onnx_run([&] { onnx_run::read_npz(write_scratch_file("arrays.npz", file), sets_of_inputs()[2]); });
    } else if (file.starts_with("BM") || file.starts_with("P")) {
        as_onnx_run([&] { cpu::decode_image(bytes, PixelFormat::kRgb); });
        as_onnx_run([&] { cpu::decode_picture(bytes); });
    } else if (file.starts_with("\xFF\xD8") || file.starts_with("\x89PNG") || file.starts_with("RIFF") ||
               file.starts_with('\0')) {
        // The pixels of these formats go to libraries that are not ours.
        cpu::exif_orientation(file);
    } else {
        const std::filesystem::path path = write_scratch_file("value.pb", file);
        allowing_refusal([&] { load_value(path); });
        for (const char* type :
             {"seq(tensor(float))", "map(int64,tensor(float))", "map(string,tensor(float))",
              "seq(map(int64,tensor(float)))", "optional(tensor(float))", "optional(seq(tensor(float)))"}) {
            allowing_refusal([&] { load_value(path, type); });
        }
    }
}

void read_text_file(std::string_view file) {
    static const std::vector<onnx_run::TableFlags> kFlags{{},
                                                          {.separator = ";", .decimal_mark = ","},
                                                          {.no_header = true},
                                                          {.columns = {"x=1-2,4", "y=b"}},
                                                          {.columns = {"a,c"}}};
    as_onnx_run([&] {
        const std::string text = onnx_run::read_text(write_scratch_file("table.csv", file), "UTF-8");
        for (const Declared& inputs : sets_of_inputs()) {
            as_onnx_run([&] {
                onnx_run::read_table(text, file.size() % 3 == 0 ? ".tsv" : ".csv", inputs, 1,
                                     kFlags[file.size() % kFlags.size()]);
            });
            as_onnx_run([&] { onnx_run::read_json_inputs(text, inputs, file.size() % 2 == 0); });
        }
    });
}

}  // namespace sardonyx::fuzz
