#include "helpers/review/page/page.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "helpers/review/page/changes.hpp"
#include "helpers/review/page/loop_cards.hpp"

namespace berm::review::page {
namespace {

constexpr std::size_t most_findings = 300;

std::size_t how_many(const Findings& findings, Severity severity) {
    return std::ranges::count(findings, severity, &Finding::severity);
}

// The page's answer to "can I merge this?"
struct Answer {
    std::string_view tone;
    std::string headline;
    std::string reason;
};

Answer answer_on_work(const Page& page) {
    const auto blocks = how_many(page.findings, Severity::block);
    const auto asks = how_many(page.findings, Severity::ask);
    const auto blocking = fmt::format("{} {} the merge", count_of(blocks, "finding"), blocks == 1 ? "blocks" : "block");
    // A verdict that only asks is the user's to decide.
    if (page.verdict.word == "failed" && (blocks != 0 || asks == 0))
        return {"bad", "Not ready to merge", "Verification failed" + (blocks == 0 ? "" : ", and " + blocking) + "."};
    if (blocks != 0) return {"bad", "Not ready to merge", blocking + "."};
    if (asks != 0) {
        return {"warn", "Look before you merge",
                fmt::format("{} {} your decision.", count_of(asks, "finding"), asks == 1 ? "needs" : "need")};
    }
    if (page.patch.totals().files == 0) return {"plain", "Nothing to merge", "The task changed no file."};
    if (const auto left = std::ranges::find(page.findings, "incomplete", &Finding::kind); left != page.findings.end())
        return {"warn", "Not finished", fmt::format("No finding holds it back, but {}.", left->message)};
    if (page.verdict.word == "passed")
        return {"good", "Ready to merge",
                "Verification passed, and no finding holds it back. The diff is yours to judge."};
    return {"plain", "Read before you merge", "No finding holds it back, but nothing shows that it works."};
}

// A plan that is not done leads with that, whatever its green steps are like.
Answer answer_for(const Page& page) {
    auto answer = answer_on_work(page);
    if (!page.loop || page.loop->is_finished) return answer;
    const bool is_sound = answer.headline == "Not finished";
    return {answer.tone == "bad" ? "bad" : "warn", "Not finished: " + std::string(cut(page.loop->progress, ',').first),
            is_sound ? "No finding holds back the steps that are done." : answer.reason};
}

// Why it stopped, and what it cost.
Html account_of(const Page& page) {
    Html lines;
    if (page.loop && !page.loop->stop_reason.empty())
        lines.add("<p><b>Stopped:</b> <bdi>{}</bdi></p>", page.loop->stop_reason);
    if (page.loop && page.loop->is_finished) lines.add("<p><b>Finished:</b> {}</p>", page.loop->progress);
    if (!page.spending.empty()) lines.add("<p><b>Used:</b> {}</p>", page.spending);
    return lines;
}

std::string_view tone_of_verdict(const VerdictView& verdict) {
    if (verdict.word == "passed") return "good";
    return verdict.word == "failed" ? "bad" : "plain";
}

Html tile(std::string_view section, std::string_view label, std::string_view tone, const Html& value) {
    return Html::of(R"(<a class="{}" href="#{}"><small>{}</small><strong>{}</strong></a>)", tone, section, label,
                    value);
}

Html findings_tile(const Findings& findings) {
    Html counts;
    for (const auto severity : {Severity::block, Severity::ask, Severity::note}) {
        const auto count = how_many(findings, severity);
        if (count != 0)
            counts.add(R"(<span class="{}">{}</span> )", tone_of(severity), count_of(count, name_of(severity)));
    }
    return tile("findings", "Findings", "plain", counts.empty() ? Html::of("none") : counts);
}

Html denials_tile(const Timeline& timeline) {
    Html counts;
    if (timeline.decoys() != 0) counts.add(R"(<span class="bad">{}</span> )", count_of(timeline.decoys(), "decoy"));
    if (timeline.denials() != 0) counts.add(R"(<span class="warn">{}</span>)", count_of(timeline.denials(), "denial"));
    return tile("timeline", "In the sandbox", "plain", counts.empty() ? Html::of("no denials") : counts);
}

Html answer_card(const Page& page, const Answer& answer) {
    const auto& totals = page.patch.totals();
    const auto size = Html::of(R"(<span>{}</span> <span class="counts"><ins>+{}</ins> <del>−{}</del></span>)",
                               count_of(totals.files, "file"), totals.added, totals.removed);
    return Html::of(R"(<section class="card answer {}"><div><h1>{}</h1>{}<p>{}</p></div><nav>{}{}{}{}</nav></section>)",
                    answer.tone, answer.headline, account_of(page), answer.reason,
                    tile("verdict", "Verification", tone_of_verdict(page.verdict), Html::text(page.verdict.word)),
                    findings_tile(page.findings), denials_tile(page.timeline),
                    tile("changes", "Changes", "plain", size));
}

Html finding_list(const Page& page, std::span<const Finding> shown, const Changes& changes) {
    if (shown.empty())
        return Html::of(R"(<p class="none">berm's checks found nothing. They know only common risks.</p>)");
    Html items;
    for (const auto& finding : shown) {
        const auto anchor = changes.anchor_of(finding);
        auto place = Html::of("<bdi>{}</bdi>", finding.place());
        if (!anchor.empty()) place = Html::of(R"(<a href="#{}">{}</a>)", anchor, place);
        items.add(R"(<li class="{}">{}<code>{}</code><p>{}</p></li>)"
                  "\n",
                  tone_of(finding.severity), label_of(finding), place, finding.message);
    }
    auto list = Html::of(R"(<ul class="findings">{}</ul>)", items);
    if (shown.size() < page.findings.size()) {
        list.add(R"(<p class="cut">{} left out. See <code>berm review {}</code>.</p>)",
                 count_of(page.findings.size() - shown.size(), "finding"), page.task);
    }
    return list;
}

// Colours hide nothing, and spelled out they would bury a test runner's report.
std::string without_colours(std::string_view line) {
    std::string text;
    for (auto start = line.find("\033["); start != std::string_view::npos; start = line.find("\033[")) {
        const auto end = line.find_first_not_of("0123456789;:", start + 2);
        const bool is_colour = end != std::string_view::npos && line[end] == 'm';
        text += line.substr(0, is_colour ? start : start + 2);
        line.remove_prefix(is_colour ? end + 1 : start + 2);
    }
    return text.append(line);
}

Html end_of_output(std::string_view output) {
    constexpr std::size_t most_lines = 60;
    output = output.substr(0, output.find_last_not_of("\r\n") + 1);
    const std::size_t count = std::ranges::count(output, '\n') + 1;
    const auto skipped = count - std::min(count, most_lines);
    Html lines;
    if (skipped != 0) lines.add("<mark>… {}</mark>\n", count_of(skipped, "earlier line"));
    for (std::size_t at = 0; at < count; ++at) {
        auto [line, rest] = cut(output, '\n');
        if (line.ends_with('\r')) line.remove_suffix(1);
        if (at >= skipped) lines.add("{}\n", Html::text(without_colours(line), Patch::longest_line));
        output = rest;
    }
    return lines;
}

Html verdict_html(const VerdictView& verdict) {
    auto html = Html::of(R"(<p class="verdict {}"><span class="pill">{}</span> <bdi>{}</bdi></p>)",
                         tone_of_verdict(verdict), verdict.word, verdict.explanation);
    for (const auto& line : verdict.evidence) html.add("<p><bdi>{}</bdi></p>", line);
    if (!verdict.output.empty()) {
        html.add(R"(<details class="output"{}><summary>The end of its output</summary>)"
                 R"(<div tabindex="0"><pre>{}</pre></div></details>)",
                 verdict.word == "passed" ? "" : " open", end_of_output(verdict.output));
    }
    return html;
}

Html fact_list(const Page& page) {
    Html items;
    for (const auto& fact : page.facts) items.add("<dt>{}</dt><dd>{}</dd>", fact.label, fact.value);
    return Html::of(R"(<dl class="facts">{}</dl>)", items);
}

Html step_list(const Page& page) {
    Html items;
    for (const auto& step : page.next) items.add("<li><code>{}</code><p>{}</p></li>", step.command, step.purpose);
    return Html::of(R"(<ul class="steps">{}</ul>)", items);
}

Html card(std::string_view id, std::string_view title, const Html& body) {
    return Html::of(R"(<section class="card" id="{}"><h2>{}</h2>{}</section>)", id, title, body);
}

Html loop_cards(const Page& page) {
    Html cards;
    if (!page.loop) return cards;
    cards += card("plan", "Steps", plan_steps(*page.loop));
    if (!page.attempts.empty()) cards += card("attempts", "Attempts", attempts_table(page.attempts));
    if (const auto chart = chart_of_rounds(page.loop->rounds); !chart.empty())
        cards += card("rounds", "By round", chart);
    return cards;
}

Html document_of(const Page& page) {
    auto findings = page.findings;
    put_risky_first(findings);
    findings.resize(std::min(findings.size(), most_findings));
    const Changes changes(page.patch, findings);
    const auto answer = answer_for(page);
    const auto stylesheet = Html::verbatim(
#include "helpers/review/page/page.css.inc"
    );
    // The page's policy admits the style with this hash, and no other.
    const auto stylesheet_hash = to_base64(Sha256().add(stylesheet.str()).finish());
    return Html::of(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}: {}</title>
<style>{}</style>
</head>
<body>
<header><p><b>berm</b> review of <strong>{}</strong></p><code>{}</code></header>
<main>
{}{}
<div class="columns">
<div>{}
{}
{}</div>
<div>{}
{}</div>
</div>
<section id="changes"><h2>Changes</h2>
{}</section>
</main>
<footer>This page runs nothing and loads nothing. Characters that cannot be seen are spelled out, as in <mark>\u{{200b}}</mark>.</footer>
</body>
</html>
)",
                    stylesheet_hash, Html::bare_text(page.task), answer.headline, stylesheet, page.task, page.command,
                    answer_card(page, answer), loop_cards(page),
                    card("findings", "Findings", finding_list(page, findings, changes)),
                    card("verdict", "Verification", verdict_html(page.verdict)), card("next", "Next", step_list(page)),
                    card("timeline", "Timeline (UTC)", page.timeline.html(page.task)),
                    card("task", "Task", fact_list(page)), changes.html(page.task));
}

}  // namespace
}  // namespace berm::review::page

namespace berm::review {

std::string render(const Page& page) {
    return page::document_of(page).str();
}

}  // namespace berm::review
