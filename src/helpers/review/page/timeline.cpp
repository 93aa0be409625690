#include "helpers/review/page/timeline.hpp"

namespace berm::review::page {
namespace {

constexpr std::size_t longest_subject = 400;

Html event_row(const Event& event, std::string_view tone) {
    constexpr std::size_t date = std::string_view("2025-01-31T").size();
    constexpr std::size_t clock = std::string_view("09:30:00").size();
    const std::string_view time = event.time;
    const bool is_full = time.size() > date + clock && time[date - 1] == 'T';
    return Html::of(R"(<li class="{}"><time>{}</time><p><b>{} {}</b> <bdi>{}</bdi></p></li>)"
                    "\n",
                    tone, is_full ? time.substr(date, clock) : time, event.kind, event.decision,
                    Html::text(event.subject, longest_subject));
}

// The middle of a long run of ordinary events is folded away, so that what was refused is in sight.
Html folded(const std::vector<Html>& run) {
    constexpr std::size_t shown = 2;
    const bool is_long = run.size() > 4 * shown;
    Html html;
    for (std::size_t at = 0; at < run.size(); ++at) {
        if (is_long && at == shown)
            html.add(R"(<li class="fold"><details><summary>{} more</summary><ol>)", run.size() - (2 * shown));
        if (is_long && at == run.size() - shown) html.add("</ol></details></li>");
        html += run[at];
    }
    return html;
}

}  // namespace

void Timeline::add(Event event) {
    if (event.kind == "verify") event.decision = event.decision == "deny" ? "failed" : "passed";
    auto weight = event.decision == "deny" ? denial : ordinary;
    if (event.kind == "decoy") weight = decoy;
    auto& lane = lanes_.at(weight);
    ++lane.count;
    lane.kept.push_back({count_++, weight, std::move(event)});
    if (lane.kept.size() > 2 * kept_at_each_end) lane.kept.erase(lane.kept.begin() + kept_at_each_end);
}

std::vector<const Timeline::Entry*> Timeline::in_order() const {
    std::vector<const Entry*> entries;
    for (const auto& lane : lanes_) {
        for (const auto& entry : lane.kept) entries.push_back(&entry);
    }
    std::ranges::sort(entries, {}, &Entry::number);
    return entries;
}

Html Timeline::note_on_cuts(std::string_view task) const {
    constexpr std::array nouns{"ordinary event", "denial", "decoy event"};
    Strings cuts;
    for (const auto weight : {decoy, denial, ordinary}) {
        const auto& lane = lanes_.at(weight);
        if (lane.count > lane.kept.size()) cuts.push_back(count_of(lane.count - lane.kept.size(), nouns.at(weight)));
    }
    const auto is_long = [](const Entry* entry) { return entry->event.subject.size() > longest_subject; };
    if (std::ranges::any_of(in_order(), is_long)) cuts.emplace_back("the ends of long lines");
    if (cuts.empty()) return {};
    return Html::of(R"(<p class="cut">Left out: {}. See <code>berm log {}</code>.</p>)", join(cuts, ", "), task);
}

Html Timeline::html(std::string_view task) const {
    if (count_ == 0) return Html::of(R"(<p class="none">Nothing was logged.</p>)");
    constexpr std::array tones{"plain", "warn", "bad"};
    Html rows;
    std::vector<Html> run;
    std::uint64_t expected = 0;
    for (const auto* entry : in_order()) {
        if (entry->number != expected) {
            rows += folded(std::exchange(run, {}));
            rows.add(R"(<li class="fold">{} left out</li>)", entry->number - expected);
        }
        expected = entry->number + 1;
        auto row = event_row(entry->event, tones.at(entry->weight));
        if (entry->weight == ordinary) {
            run.push_back(std::move(row));
        } else {
            rows += folded(std::exchange(run, {}));
            rows += row;
        }
    }
    return Html::of(R"(<ol class="events" tabindex="0">{}{}</ol>{})", rows, folded(run), note_on_cuts(task));
}

}  // namespace berm::review::page
