#include <onnxruntime_lite_custom_op.h>

#include "fixture.h"

namespace {

/// The oldest way to write an operator. It has a kernel for each type.
template <typename T>
struct Scale : Ort::CustomOpBase<Scale<T>, Scale<T>> {
    void* CreateKernel(const OrtApi& /*api*/, const OrtKernelInfo* info) const {
        auto* kernel = new Scale;
        kernel->factors = Ort::ConstKernelInfo(info).GetAttributes<int64_t>("factors");
        return kernel;
    }

    const char* GetName() const { return "Scale"; }
    size_t GetInputTypeCount() const { return 1; }
    size_t GetOutputTypeCount() const { return 1; }
    ONNXTensorElementDataType GetInputType(size_t /*index*/) const { return Ort::TypeToTensorType<T>::type; }
    ONNXTensorElementDataType GetOutputType(size_t /*index*/) const { return Ort::TypeToTensorType<T>::type; }

    void Compute(OrtKernelContext* raw) const {
        const Ort::KernelContext context(raw);
        const Ort::ConstValue input = context.GetInput(0);
        T* output = context.GetOutput(0, input.GetTensorTypeAndShapeInfo().GetShape()).GetTensorMutableData<T>();
        for (size_t index = 0; index < factors.size(); ++index) {
            output[index] = input.GetTensorData<T>()[index] * static_cast<T>(factors[index]);
        }
    }

    std::vector<int64_t> factors;
};

Ort::Status spell(const Ort::Custom::Tensor<float>& numbers, std::optional<const Ort::Custom::Tensor<float>*> offset,
                  Ort::Custom::Tensor<std::string>& texts) {
    std::vector<std::string> spelled;
    for (int64_t index = 0; index < numbers.NumberOfElement(); ++index) {
        if (numbers.Data()[index] < 0) {
            return {"a number is negative", ORT_INVALID_ARGUMENT};
        }
        spelled.push_back(std::to_string(static_cast<int>(numbers.Data()[index] + (offset ? *(*offset)->Data() : 0))));
    }
    texts.SetStringOutput(spelled, numbers.Shape());
    return Ort::Status(nullptr);
}

}  // namespace

TEST(Shared, OperatorsOfACustomDomainRun) {
    const Scale<double> on_doubles;
    const Scale<float> on_floats;
    const std::unique_ptr<Ort::Custom::OrtLiteCustomOp> spelling(
        Ort::Custom::CreateLiteCustomOp("Spell", "CPUExecutionProvider", spell));
    Ort::CustomOpDomain domain("client");
    Ort::SessionOptions options;
    options.Add(domain);
    domain.Add(&on_doubles);
    domain.Add(&on_floats);
    domain.Add(spelling.get());

    const Ort::Env environment(ORT_LOGGING_LEVEL_FATAL);
    Ort::Session session(environment, "spelled.onnx", options);
    const auto run = [&](float first) {
        const Ort::Value x = tensor({2}, {first, 5});
        return std::move(session.Run({}, &kX, &x, 1, &kY, 1).front());
    };
    EXPECT_EQ(run(4).GetStringTensorElement(0), "8");
    EXPECT_EQ(run(4).GetStringTensorElement(1), "15");
    EXPECT_THAT([&] { run(-1); }, fails_with(ORT_INVALID_ARGUMENT, "a number is negative"));
}
