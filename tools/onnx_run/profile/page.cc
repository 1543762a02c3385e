#include "tools/onnx_run/profile/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "tools/onnx_run/quantities.h"

namespace onnx_run {
namespace {

/// Charts are drawn in these units and stretched to the window.
constexpr double kChartWidth = 1000;
constexpr int kTrackHeight = 30;
constexpr int kMemoryHeight = 90;
constexpr int kTickCount = 5;

/// A long loop has far more calls than a screen has pixels.
constexpr std::size_t kMostBars = 5000;

/// The slowest operators have a colour each, and the rest share the last.
constexpr std::size_t kLastColour = 7;

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --ink: #1d2330; --faint: #5d6678; --line: #dde1e8; --panel: #f4f6f9; --paper: #fff }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ef; --faint: #9aa3b5; --line: #343b49; --panel: #1f2530; --paper: #151922 }
}
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 1200px; margin: 0 auto; padding: 20px 24px }
h1 { font-size: 20px; margin: 0 0 12px; overflow-wrap: anywhere }
h2 { font-size: 15px; margin: 20px 0 6px }
p, small, th, dt, .axis, h2 span { color: var(--faint); font-weight: normal }
p { margin: 4px 0 }
dl { display: flex; flex-wrap: wrap; gap: 8px 40px; margin: 0 }
dd { margin: 0; font-size: 19px; font-weight: 600 }
svg { display: block; width: 100%; background: var(--panel) }
rect { fill: var(--colour) }
rect:hover { fill: var(--ink) }
path { fill: #4477aa; fill-opacity: .55 }
.axis { display: flex; justify-content: space-between; font-size: 12px }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: 3px 8px; border-bottom: 1px solid var(--line); text-align: right; white-space: nowrap }
.text { text-align: left }
.long { white-space: normal; overflow-wrap: anywhere; min-width: 200px; width: 100% }
small { display: block }
tr:target { background: var(--line) }
i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; background: var(--colour) }
.gauge { display: inline-block; width: 60px; height: 8px; margin-right: 8px; background: var(--line) }
.gauge b { display: block; height: 100%; background: var(--colour) }
.c0 { --colour: #4477aa } .c1 { --colour: #ee6677 } .c2 { --colour: #228833 } .c3 { --colour: #ccbb44 }
.c4 { --colour: #66ccee } .c5 { --colour: #aa3377 } .c6 { --colour: #ee7733 } .c7 { --colour: #aaaaaa }
)";

constexpr std::string_view kPage = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Profile of {title}</title>
<style>{style}</style>
</head>
<body>
<h1>Profile of {title}</h1>
<dl>
<div><dt>Median of {runs} runs</dt><dd>{time}</dd></div>
<div><dt>Arithmetic</dt><dd>{arithmetic}</dd></div>
<div><dt>Working memory</dt><dd>{peak}</dd></div>
<div><dt>Nodes</dt><dd>{node_count}</dd></div>
</dl>
<h2>Timeline <span>of the median run, a track for each thread that starts nodes. Click a bar for its row.</span></h2>
{timeline}
<h2>Working memory <span>over the same run, from 0 to {peak}</span></h2>
{memory}
<h2>Operators</h2>
{operators}
<p>{limits} A node at 100% takes only as long as its arithmetic or its memory traffic must.
Data in a cache, integer products and Winograd's method can pass that.</p>
<h2>Nodes</h2>
{nodes}
</body>
</html>
)";

std::string escape(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
            escaped += fmt::format("&#{};", static_cast<int>(letter));
        } else {
            escaped += letter;
        }
    }
    return escaped;
}

class PageWriter {
public:
    explicit PageWriter(const Profile& profile) : profile_(profile), run_(profile.median_run) {
        for (const Cost& node : profile.nodes) {
            rows_.emplace(std::tuple(node.node, node.op, node.provider), rows_.size());
        }
    }

    [[nodiscard]] std::string timeline() const {
        // A node that holds others is longer than they are, and so is drawn below them.
        std::vector<const NodeEvent*> events;
        std::map<std::int64_t, int> tracks;
        for (const NodeEvent& event : run_.events) {
            events.push_back(&event);
            tracks.emplace(event.thread, tracks.size());
        }
        std::ranges::sort(events, std::greater(), &NodeEvent::duration_ms);
        events.resize(std::min(events.size(), kMostBars));
        std::string bars;
        for (const NodeEvent* event : events) {
            // The gap keeps neighbours of one colour apart.
            const double width = position(event->duration_ms);
            bars += fmt::format(R"(<a href="#node{}"><rect class="c{}" x="{:.2f}" y="{}" width="{:.2f}" height="{}">)"
                                "<title>{} on {}, {}\n{}\n{}</title></rect></a>\n",
                                rows_.at({event->node, event->op, event->provider}),
                                colour_of(event->op, event->provider), position(event->start_ms),
                                tracks.at(event->thread) * kTrackHeight + 2, std::max(width - 0.6, width / 2),
                                kTrackHeight - 4, escape(event->op), escape(event->provider),
                                format_milliseconds(event->duration_ms), escape(event->node), escape(event->shapes));
        }
        return chart("Timeline", std::max(static_cast<int>(tracks.size()), 1) * kTrackHeight, bars);
    }

    /// Each column of the chart has the most that was in use during its time.
    [[nodiscard]] std::string memory() const {
        std::vector<double> columns(static_cast<std::size_t>(kChartWidth));
        for (const NodeEvent& event : run_.events) {
            const auto last = static_cast<std::size_t>(position(event.start_ms + event.duration_ms));
            for (auto x = static_cast<std::size_t>(position(event.start_ms)); x <= last && x < columns.size(); ++x) {
                columns[x] = std::max(columns[x], event.live_bytes);
            }
        }
        const double scale = kMemoryHeight / std::max(run_.peak_live_bytes(), 1.0);
        std::string outline = fmt::format("M0 {}", kMemoryHeight);
        for (std::size_t x = 0; x < columns.size(); ++x) {
            if (x == 0 || columns[x] != columns[x - 1]) {
                outline += fmt::format("H{}V{:.1f}", x, kMemoryHeight - columns[x] * scale);
            }
        }
        return chart("Working memory", kMemoryHeight,
                     fmt::format(R"(<path d="{}H{}V{}Z"/>)", outline, kChartWidth, kMemoryHeight));
    }

    [[nodiscard]] std::string table(const std::vector<Cost>& costs, bool of_nodes) const {
        std::string html =
            fmt::format(R"(<div class="scroll"><table><tr><th class="text">{}</th><th class="text">Provider</th>)"
                        R"(<th>Calls</th><th>Time</th><th>Share</th><th>Arithmetic</th><th>Traffic</th>)"
                        R"(<th class="text">Of the machine's limit</th></tr>)",
                        of_nodes ? "Node" : "Operator");
        for (std::size_t index = 0; index < costs.size(); ++index) {
            const Cost& cost = costs[index];
            const std::string node = fmt::format(" for {}<small>{}</small>", escape(cost.node), escape(cost.shapes));
            html += fmt::format(
                "\n"
                R"(<tr id="{}{}" class="c{}"><td class="text long"><i></i>{}{}</td><td class="text">{}</td>)"
                R"(<td>{}</td><td>{}</td><td>{:.1f}%</td><td>{}</td><td>{}</td><td class="text">{}</td></tr>)",
                of_nodes ? "node" : "operator", index, colour_of(cost.op, cost.provider), escape(cost.op),
                of_nodes ? node : "", escape(cost.provider), cost.calls, format_milliseconds(cost.ms),
                100 * profile_.share_of_time(cost), format_operations(cost.operations), format_bytes(cost.bytes),
                gauge(cost));
        }
        return html + "</table></div>";
    }

private:
    [[nodiscard]] double position(double ms) const {
        return kChartWidth * std::max(ms, 0.0) / std::max(run_.duration_ms, 1e-9);
    }

    [[nodiscard]] std::size_t colour_of(const std::string& op, const std::string& provider) const {
        const auto found = std::ranges::find_if(
            profile_.operators, [&](const Cost& cost) { return cost.op == op && cost.provider == provider; });
        return std::min<std::size_t>(found - profile_.operators.begin(), kLastColour);
    }

    [[nodiscard]] std::string chart(std::string_view label, int height, const std::string& content) const {
        std::string ticks;
        for (int tick = 0; tick <= kTickCount; ++tick) {
            ticks += fmt::format("<span>{}</span>",
                                 tick == 0 ? "0" : format_milliseconds(run_.duration_ms * tick / kTickCount));
        }
        return fmt::format(
            R"(<svg aria-label="{0}" viewBox="0 0 {1} {2}" height="{2}" preserveAspectRatio="none">{3}</svg>)"
            R"(<div class="axis">{4}</div>)",
            label, kChartWidth, height, content, ticks);
    }

    static std::string gauge(const Cost& cost) {
        const std::optional<double> share = cost.share_of_limit();
        if (!share) {
            return "unknown";
        }
        return fmt::format(R"(<span class="gauge"><b style="width: {:.0f}%"></b></span>{})",
                           100 * std::min(*share, 1.0), cost.describe_share_of_limit());
    }

    const Profile& profile_;
    const TracedRun& run_;
    std::map<std::tuple<std::string, std::string, std::string>, std::size_t> rows_;
};

}  // namespace

std::string render_page(std::string_view title, const Profile& profile) {
    const PageWriter writer(profile);
    const TracedRun& run = profile.median_run;
    return fmt::format(fmt::runtime(kPage), fmt::arg("title", escape(title)), fmt::arg("style", kStyle),
                       fmt::arg("runs", profile.run_count), fmt::arg("time", format_milliseconds(run.duration_ms)),
                       fmt::arg("arithmetic", format_operations(run.operations())),
                       fmt::arg("peak", format_bytes(run.peak_live_bytes())),
                       fmt::arg("node_count", profile.nodes.size()), fmt::arg("timeline", writer.timeline()),
                       fmt::arg("memory", writer.memory()), fmt::arg("limits", profile.describe_limits()),
                       fmt::arg("operators", writer.table(profile.operators, false)),
                       fmt::arg("nodes", writer.table(profile.nodes, true)));
}

}  // namespace onnx_run
