#include "runtime/custom_libraries/context.h"

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/shape.h"
#include "core/threading/run_control.h"

void SardonyxContext::record_failure() noexcept {
    std::call_once(has_failed_, [this] { failure_ = std::current_exception(); });
}

void SardonyxContext::rethrow_failure() const {
    if (failure_) {
        std::rethrow_exception(failure_);
    }
}

namespace sardonyx {
namespace {

/// Makes a function that throws into one that C may call.
template <auto function>
struct CalledFromC;

template <typename Result, typename... Arguments, Result (*function)(SardonyxContext&, Arguments...)>
struct CalledFromC<function> {
    static Result call(SardonyxContext* context, Arguments... arguments) noexcept {
        try {
            return function(*context, arguments...);
        } catch (...) {
            context->record_failure();
            return Result();
        }
    }
};

template <typename Part>
Part& available(Part* part, std::string_view function) {
    require(part != nullptr, "the library calls {} where it may not", function);
    return *part;
}

ShapeArgument shape_from(const int64_t* sizes, size_t rank) {
    require(rank <= kMaxRank, "a tensor has at most {} axes, not {}", kMaxRank, rank);
    require(sizes != nullptr || rank == 0, "the library gives a null shape of rank {}", rank);
    return {sizes, rank};
}

template <typename Void>
SardonyxTensor to_c(const CustomOperand<Void>& operand) {
    return {.type = static_cast<int32_t>(operand.type),
            .rank = operand.shape.size(),
            .shape = operand.shape.data(),
            .element_count = operand.element_count,
            .data = const_cast<void*>(static_cast<const void*>(operand.data))};
}

std::string& string_in(const SardonyxTensor* tensor, size_t element) {
    require(tensor != nullptr && tensor->type == SARDONYX_STRING && tensor->data != nullptr,
            "the library asks for a string of a tensor that holds none");
    require(element < tensor->element_count, "the library asks for string {} of {}", element, tensor->element_count);
    return static_cast<std::string*>(tensor->data)[element];
}

void report_failure(SardonyxContext& /*context*/, const char* message) {
    throw Error(ErrorCode::kProviderFailure, message != nullptr ? message : "the library gives no reason");
}

void add_operator(SardonyxContext& context, const SardonyxOperator* op) {
    require(context.add_operator != nullptr, "the library calls add_operator where it may not");
    require(op != nullptr, "it adds a null operator");
    context.add_operator(*op);
}

size_t input_count(SardonyxContext& context) {
    return available(context.node, "input_count").input_count();
}

size_t output_count(SardonyxContext& context) {
    return available(context.node, "output_count").output_count();
}

SardonyxTensor attribute(SardonyxContext& context, const char* name) {
    require(name != nullptr, "the library asks for an attribute without a name");
    const std::optional<Tensor> value = available(context.node, "attribute").attribute(name);
    if (!value) {
        return {};
    }
    context.attributes_read.push_back(*value);
    return to_c(CustomInput{value->type(), value->shape(), value->element_count(), value->data()});
}

SardonyxTensor input(SardonyxContext& context, size_t index) {
    if (context.call != nullptr) {
        return to_c(context.call->input(index));
    }
    CustomInput known{.type = available(context.node, "input").input_type(index)};
    if (context.shapes != nullptr && known.type != ElementType::kUndefined) {
        known.shape = context.shapes->input(index);
    }
    return to_c(known);
}

void set_output_type(SardonyxContext& context, size_t index, int32_t type) {
    std::vector<ElementType>& types = available(context.output_types, "set_output_type");
    if (index < context.node->output_count()) {
        types.resize(std::max(types.size(), index + 1));
        types[index] = element_type_from_number(type);
    }
}

void set_output_shape(SardonyxContext& context, size_t index, const int64_t* shape, size_t rank) {
    available(context.shapes, "set_output_shape").set_output(index, shape_from(shape, rank));
}

SardonyxTensor output(SardonyxContext& context, size_t index) {
    return to_c(available(context.call, "output").output(index));
}

SardonyxTensor allocate_output(SardonyxContext& context, size_t index, const int64_t* shape, size_t rank) {
    return to_c(available(context.call, "allocate_output").allocate_output(index, shape_from(shape, rank)));
}

const char* get_string(SardonyxContext& /*context*/, const SardonyxTensor* tensor, size_t element, size_t* size) {
    size_t unwanted = 0;
    size_t& length = size != nullptr ? *size : unwanted;
    length = 0;
    const std::string& text = string_in(tensor, element);
    length = text.size();
    return text.c_str();
}

void set_string(SardonyxContext& /*context*/, const SardonyxTensor* tensor, size_t element, const char* text,
                size_t size) {
    require(text != nullptr || size == 0, "the library gives a null string of {} bytes", size);
    string_in(tensor, element) = std::string_view(text, size);
}

void parallel_for(SardonyxContext& context, int64_t count, int64_t item_cost, void (*body)(void*, int64_t, int64_t),
                  void* argument) {
    require(body != nullptr, "the library gives parallel_for no body");
    // C cannot be unwound, and the library would go on with a part of its items undone.
    const RunControl::Scope cannot_stop(nullptr);
    available(context.call, "parallel_for").parallel_for(count, item_cost, [=](int64_t begin, int64_t end) {
        body(argument, begin, end);
    });
}

}  // namespace

const SardonyxApi& custom_op_api() {
    static constexpr SardonyxApi kApi{.version = SARDONYX_CUSTOM_OP_VERSION,
                                      .fail = CalledFromC<report_failure>::call,
                                      .add_operator = CalledFromC<add_operator>::call,
                                      .input_count = CalledFromC<input_count>::call,
                                      .output_count = CalledFromC<output_count>::call,
                                      .attribute = CalledFromC<attribute>::call,
                                      .input = CalledFromC<input>::call,
                                      .set_output_type = CalledFromC<set_output_type>::call,
                                      .set_output_shape = CalledFromC<set_output_shape>::call,
                                      .output = CalledFromC<output>::call,
                                      .allocate_output = CalledFromC<allocate_output>::call,
                                      .get_string = CalledFromC<get_string>::call,
                                      .set_string = CalledFromC<set_string>::call,
                                      .parallel_for = CalledFromC<parallel_for>::call};
    return kApi;
}

}  // namespace sardonyx
