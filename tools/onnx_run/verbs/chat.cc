// The pip package's command takes this verb itself, because only Python has libraries for tokenizers and templates.

#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

class ChatVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("FOLDER", folder_, "A decoder's folder");
        flags.example("chat smollm2");
    }

    bool execute(Report& /*report*/) override {
        refuse("chat needs the onnx_run of the Python package: pip install 'sardonyx[generation]'");
    }

private:
    std::string folder_;
};

}  // namespace

std::unique_ptr<Verb> make_chat_verb() {
    return std::make_unique<ChatVerb>();
}

}  // namespace onnx_run
