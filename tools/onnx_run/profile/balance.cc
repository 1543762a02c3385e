#include "tools/onnx_run/profile/balance.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/text_table.h"

namespace onnx_run {
namespace {

struct StepBalance {
    const NodeEvent* step;
    double ideal_ms;    ///< An equal share of its work.
    double largest_ms;  ///< The share of the thread that ends last, with all that is serial.

    [[nodiscard]] double excess_ms() const { return largest_ms - ideal_ms; }
    [[nodiscard]] double ratio() const { return ideal_ms > 0 ? largest_ms / ideal_ms : 1; }
};

/// A disturbance lengthens one share, so each step counts as in the run where it would have ended soonest.
std::vector<StepBalance> find_balances(const std::vector<TracedRun>& runs, int threads) {
    std::vector<StepBalance> balances;
    for (const TracedRun& run : runs) {
        for (std::size_t index = 0; index < run.events.size(); ++index) {
            const NodeEvent& event = run.events[index];
            const StepBalance balance{&event, event.own_ms / threads, event.own_ms - event.saving_ms};
            if (&run == &runs.front()) {
                balances.push_back(balance);
            } else if (run.events.size() == balances.size() && balance.largest_ms < balances[index].largest_ms) {
                balances[index] = balance;
            }
        }
    }
    std::ranges::stable_sort(balances, std::greater(), &StepBalance::excess_ms);
    return balances;
}

Json balance_to_json(const StepBalance& balance) {
    return {{"node", balance.step->node},
            {"op", balance.step->op},
            {"shapes", balance.step->shapes},
            {"ideal_ms", balance.ideal_ms},
            {"largest_ms", balance.largest_ms}};
}

}  // namespace

void report_balance(const std::vector<TracedRun>& runs, int threads, int top, Report& report) {
    const std::vector<StepBalance> balances = find_balances(runs, threads);
    StepBalance whole{};
    for (const StepBalance& balance : balances) {
        whole.ideal_ms += balance.ideal_ms;
        whole.largest_ms += balance.largest_ms;
    }
    report.print(
        "Rehearsed on one core, {} threads would be busy {:.0f}% of the time: {} against an ideal {}.\n"
        "That leaves out what they would lose to sharing caches and memory.\n",
        threads, 100 / whole.ratio(), format_milliseconds(whole.largest_ms), format_milliseconds(whole.ideal_ms));
    TextRows rows{{"largest share", "ideal", "ratio", "operator", "node"}};
    for (const StepBalance& balance : balances | std::views::take(top)) {
        rows.push_back({format_milliseconds(balance.largest_ms), format_milliseconds(balance.ideal_ms),
                        fmt::format("{:.2f}", balance.ratio()), balance.step->op, balance.step->node});
    }
    if (rows.size() > 1) {
        report.print("\nThe {} of {} steps that lose the most:\n{}", rows.size() - 1, balances.size(),
                     align_columns(rows, ">>><<"));
    }
    report.set("threads", threads);
    report.set("balance", 1 / whole.ratio());
    report.set("steps", json_array(balances, balance_to_json));
}

}  // namespace onnx_run
