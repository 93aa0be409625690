#include "helpers/review/scan/gathered.hpp"

namespace berm::review::scan {
namespace {

bool comes_before(const Finding& one, const Finding& other) {
    const auto depth = std::ranges::count(one.path.str(), '/');
    const auto other_depth = std::ranges::count(other.path.str(), '/');
    return std::tie(depth, one.path, one.line, one.message) <
           std::tie(other_depth, other.path, other.line, other.message);
}

}  // namespace

void Gathered::add(Finding finding) {
    auto& [kept, dropped] = sorts_[{finding.severity, finding.kind}];
    const auto place = std::ranges::lower_bound(kept, finding, comes_before);
    if (place != kept.end() && !comes_before(finding, *place)) return;
    kept.insert(place, std::move(finding));
    if (kept.size() <= most_of_a_sort) return;
    kept.pop_back();
    ++dropped;
}

void Gathered::add_call(const Path& script, const Call& call) {
    auto& known = calls_.try_emplace(script, call).first->second;
    known = std::min(known, call);
}

void Gathered::take(Gathered other) {
    for (auto& [key, sort] : other.sorts_) {
        for (auto& finding : sort.kept) add(std::move(finding));
        sorts_[key].dropped += sort.dropped;
    }
    for (const auto& [script, call] : other.calls_) add_call(script, call);
    binaries_ += other.binaries_;
}

Findings Gathered::findings() const {
    Findings all;
    for (const auto& [key, sort] : sorts_) {
        append(all, sort.kept);
        if (sort.dropped > 0)
            all.push_back(
                {key.second, key.first, {}, fmt::format("and {} more. Scan a subfolder to see them", sort.dropped)});
    }
    if (binaries_ > 0)
        all.push_back({"unread",
                       Severity::note,
                       {},
                       count_of(binaries_, "binary file") + ": searched for text, but not unpacked"});
    return all;
}

}  // namespace berm::review::scan
