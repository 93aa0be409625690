#include "helpers/review/page/loop_cards.hpp"

#include "protocol/usage.hpp"

namespace berm::review::page {
namespace {

std::string tokens_in_words(std::uint64_t count) {
    return describe(Tokens{static_cast<std::int64_t>(count)}) + " tokens";
}

Html lines_of_words(std::string_view text) {
    Html lines;
    for (const auto line : split(text, '\n')) lines.add("<p><bdi>{}</bdi></p>", line);
    return lines;
}

Html step_patch(std::string_view patch) {
    Html lines;
    for (const auto line : split(patch, '\n')) {
        if (line.starts_with("diff --git ")) {
            lines.add("<b>{}</b>\n", line);
        } else if (line.starts_with('+')) {
            lines.add("<ins>{}</ins>\n", line);
        } else if (line.starts_with('-')) {
            lines.add("<del>{}</del>\n", line);
        } else {
            lines.add("{}\n", line);
        }
    }
    return Html::of(R"(<pre tabindex="0">{}</pre>)", lines);
}

Html plan_step(const StepReport& step) {
    const bool is_begun = step.state != "not begun";
    const char* undone_tone = is_begun ? "bad" : "plain";
    Strings facts;
    if (!step.changes.empty()) facts.push_back(step.changes);
    if (step.rounds != 0) facts.push_back(count_of(step.rounds, "round"));
    if (step.tokens != 0) facts.push_back(tokens_in_words(step.tokens));
    const auto heading = Html::of(R"(<span class="pill">{}</span><bdi>{}. {}</bdi><small>{}</small>)", step.state,
                                  step.number, step.title, join(facts, " · "));
    Html body;
    if (!step.stuck.empty()) body.add("<p>Passed over, since <bdi>{}</bdi></p>", step.stuck);
    if (!step.outcome.empty()) body.add("<p><bdi>{}</bdi></p>", step.outcome);
    if (!step.last_words.empty())
        body.add("<blockquote><small>The agent's last words, which nothing has checked</small>{}</blockquote>",
                 lines_of_words(step.last_words));
    if (!step.patch.empty()) body += step_patch(step.patch);
    const std::string_view tone = step.state == "done" ? "good" : undone_tone;
    if (body.empty()) return Html::of(R"(<li class="{}"><div class="idle">{}</div></li>)", tone, heading);
    return Html::of(R"(<li class="{}"><details{}><summary>{}</summary><div>{}</div></details></li>)"
                    "\n",
                    tone, tone == "bad" ? " open" : "", heading, body);
}

// Each round is a column 10 wide and 100 high, which the style stretches to the page.
class Bars {
public:
    explicit Bars(std::uint64_t highest) : highest_(std::max<std::uint64_t>(highest, 1)) {}

    // Returns the height that it took. Anything above nothing can be seen.
    std::uint64_t add(std::size_t column, std::uint64_t above, std::uint64_t value, std::string_view tone,
                      const std::string& title) {
        if (value == 0) return 0;
        const auto share = static_cast<double>(value) / static_cast<double>(highest_);
        const auto height = std::max<std::uint64_t>(static_cast<std::uint64_t>(share * 94), 3);
        bars_.add(R"(<rect class="{}" x="{}" y="{}" width="8" height="{}"><title>{}</title></rect>)", tone,
                  (column * 10) + 1, 100 - above - height, height, title);
        return height;
    }

    [[nodiscard]] Html figure(const Html& caption, std::size_t columns) const {
        if (bars_.empty()) return {};
        return Html::of(
            R"(<figure><figcaption>{}</figcaption><svg role="img" viewBox="0 0 {} 100" preserveAspectRatio="none">{}</svg></figure>)",
            caption, columns * 10, bars_);
    }

private:
    std::uint64_t highest_;
    Html bars_;
};

}  // namespace

Html plan_steps(const LoopReport& loop) {
    Html items;
    for (const auto& step : loop.steps) items += plan_step(step);
    return Html::of(R"(<ol class="plan">{}</ol>)", items);
}

Html attempts_table(const std::vector<Strings>& rows) {
    Html table;
    for (const auto& row : rows) {
        Html cells;
        for (const auto& cell : row)
            cells += table.empty() ? Html::of("<th>{}</th>", cell) : Html::of("<td><bdi>{}</bdi></td>", cell);
        table.add("<tr>{}</tr>\n", cells);
    }
    return Html::of(R"(<div class="table" tabindex="0"><table>{}</table></div>)", table);
}

Html chart_of_rounds(const std::vector<RoundReport>& rounds) {
    constexpr std::size_t fewest_columns = 12;
    constexpr std::size_t most_labelled = 40;
    std::uint64_t most_tests = 0;
    std::uint64_t most_tokens = 0;
    for (const auto& round : rounds) {
        most_tests = std::max(most_tests, round.passed + round.failed);
        most_tokens = std::max(most_tokens, round.tokens);
    }
    if (most_tests + most_tokens == 0) return {};
    Bars tests(most_tests);
    Bars tokens(most_tokens);
    const auto columns = std::max(rounds.size(), fewest_columns);
    Html labels;
    for (std::size_t at = 0; at < columns; ++at) {
        const auto round = at < rounds.size() ? rounds[at] : RoundReport{};
        const auto title = fmt::format("Round {}, step {}: {} passed, {} failed, {}", round.number, round.step,
                                       round.passed, round.failed, tokens_in_words(round.tokens));
        tests.add(at, tests.add(at, 0, round.passed, "good", title), round.failed, "bad", title);
        tokens.add(at, 0, round.tokens, "spent", title);
        const bool is_labelled = at < rounds.size() && (columns <= most_labelled / 2 ||
                                                        round.number % (columns <= most_labelled ? 5 : 10) == 0);
        labels.add("<span>{}</span>", is_labelled ? std::to_string(round.number) : "");
    }
    return Html::of(
        R"(<div class="chart">{}{}<p>{}</p></div>)",
        tests.figure(Html::of(R"(Tests that <ins>passed</ins> and <del>failed</del>, up to {})", most_tests), columns),
        tokens.figure(Html::of("Spending, up to {}", tokens_in_words(most_tokens)), columns), labels);
}

}  // namespace berm::review::page
