#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/text_table.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

class ProvidersVerb : public Verb {
public:
    void declare(Flags& flags) override { flags.example("providers --json"); }

    bool execute(Report& report) override {
        TextRows rows;
        Json providers = Json::array();
        for (const auto& [name, obstacle] : sardonyx::diagnostics::try_providers()) {
            rows.push_back({name, obstacle ? "unavailable: " + *obstacle : "available"});
            providers.push_back({{"name", name}, {"available", !obstacle}, {"reason", obstacle}});
        }
        report.print("{}", align_columns(rows, "<<"));
        report.set("providers", std::move(providers));
        return true;
    }
};

}  // namespace

std::unique_ptr<Verb> make_providers_verb() {
    return std::make_unique<ProvidersVerb>();
}

}  // namespace onnx_run
