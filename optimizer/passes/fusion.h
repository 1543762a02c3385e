#pragma once

#include "optimizer/rewrite.h"
#include "optimizer/target.h"

namespace sardonyx {

/// The rule, confined to the element types for which `target` wants the operator that it produces.
inline Rule fusion(const Target& target, std::string_view op, Rule rule) {
    rule.condition = [&target, op, condition = std::move(rule.condition)](const Match& match) -> Verdict {
        if (!target.wants_fused(op, match.root().output()->facts.type)) {
            return false;
        }
        return condition ? condition(match) : Verdict(true);
    };
    return rule;
}

}  // namespace sardonyx
