#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "core/io/atomic_file.h"
#include "graph/onnx/import/schemas.h"
#include "graph/onnx/lowering/lowering_list.h"
#include "graph/ops/family_list.h"

namespace sardonyx {
namespace {

constexpr const char* kManualPage = "docs/operators.md";
constexpr std::string_view kTableHeading = "| Domain | Operators |\n|---|---|\n";

std::string operator_table() {
    std::map<std::string_view, std::set<std::string_view>> by_domain;
    for (const auto family : kOperatorFamilies) {
        for (const Operator& op : family()) {
            if (!op.internal) {
                by_domain[kDefaultDomain].insert(op.name);
            }
        }
    }
    for (const auto family : kLoweringFamilies) {
        for (const Lowering& lowering : family()) {
            by_domain[lowering.domain].insert(lowering.op);
        }
    }
    std::string table(kTableHeading);
    for (const auto& [domain, names] : by_domain) {
        table += "| `" + std::string(domain) + "` |";
        for (const std::string_view name : names) {
            table += " " + std::string(name) + (name != *names.rbegin() ? "," : " |\n");
        }
    }
    return table;
}

TEST(OperatorTables, TheManualListsWhatTheyHold) {
    std::stringstream contents;
    contents << std::ifstream(kManualPage).rdbuf();
    const std::string page = contents.str();
    const size_t start = page.find(kTableHeading);
    ASSERT_NE(start, std::string::npos);
    const std::string current = page.substr(0, start) + operator_table() + page.substr(page.find("\n\n", start) + 1);
    if (std::getenv("SARDONYX_UPDATE_DOCS") != nullptr) {
        write_file_atomically(kManualPage, current);
    }
    EXPECT_EQ(page, current) << "run this test with SARDONYX_UPDATE_DOCS=1 to rewrite the table";
}

TEST(OperatorTables, EveryOperatorOfAFileHasASchema) {
    for (const auto family : kOperatorFamilies) {
        for (const Operator& op : family()) {
            EXPECT_TRUE(op.internal || !schemas_of(kDefaultDomain, op.name).empty()) << op.name;
        }
    }
    for (const auto family : kLoweringFamilies) {
        for (const Lowering& lowering : family()) {
            EXPECT_FALSE(schemas_of(lowering.domain, lowering.op).empty()) << lowering.op;
        }
    }
}

TEST(OperatorTables, NoNameIsListedTwice) {
    std::set<std::string_view> defined;
    for (const auto family : kOperatorFamilies) {
        for (const Operator& op : family()) {
            EXPECT_TRUE(defined.insert(op.name).second) << op.name;
        }
    }
    std::set<std::pair<std::string_view, std::string_view>> lowered;
    for (const auto family : kLoweringFamilies) {
        for (const Lowering& lowering : family()) {
            EXPECT_TRUE(lowered.emplace(lowering.domain, lowering.op).second) << lowering.op;
        }
    }
}

}  // namespace
}  // namespace sardonyx
