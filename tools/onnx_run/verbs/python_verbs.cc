// The pip package's command takes these verbs itself, because only Python has libraries for tokenizers and templates.

#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

class PythonVerb : public Verb {
public:
    PythonVerb(std::string name, std::string extra) : name_(std::move(name)), extra_(std::move(extra)) {}

    void declare(Flags& flags) override {
        flags.any_arguments();
        flags.example(name_ + " smollm2");
    }

    bool execute(Report& /*report*/) override {
        refuse("{} needs the onnx_run of the Python package: pip install 'sardonyx[{}]'", name_, extra_);
    }

private:
    std::string name_;
    std::string extra_;
};

}  // namespace

std::unique_ptr<Verb> make_chat_verb() {
    return std::make_unique<PythonVerb>("chat", "generation");
}

std::unique_ptr<Verb> make_serve_verb() {
    return std::make_unique<PythonVerb>("serve", "serve");
}

}  // namespace onnx_run
