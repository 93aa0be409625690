#include "verdict/tally.hpp"

#include <fnmatch.h>

#include <array>

namespace berm {
namespace {

constexpr std::array<std::string_view, 2> name_separators{"::", " > "};

Fate fate_after(Fate so_far, TestOutcome outcome) {
    constexpr std::array fates{Fate::passed, Fate::failed, Fate::skipped, Fate::unloadable};
    const auto now = fates.at(static_cast<std::size_t>(outcome));
    if (so_far == Fate::absent || so_far == Fate::skipped) return now;
    return now == Fate::skipped || is_failure(now) == is_failure(so_far) || so_far == Fate::flaky ? so_far
                                                                                                  : Fate::flaky;
}

std::string_view without_parameters(std::string_view name) {
    return name.ends_with(']') ? cut(name, '[').first : name;
}

// Each runner joins the parts of a name in its own way, and users copy the name from its output.
std::string with_dots(std::string_view name) {
    std::string text(name);
    for (const std::string_view separator : {"::", " > ", " \u203a ", "/", "#"}) {
        for (auto at = text.find(separator); at != std::string::npos; at = text.find(separator, at))
            text.replace(at, separator.size(), ".");
    }
    return text;
}

// A name may hold a number that differs in each run, such as a time or a seed.
std::string family_of(const TestId& test) {
    std::string stem(without_parameters(test.name));
    std::erase_if(stem, [](char letter) { return letter >= '0' && letter <= '9'; });
    return test.suite + '\0' + stem;
}

std::string last_part_of(const TestId& test) {
    return std::string(test.short_name()) + test.name.substr(without_parameters(test.name).size());
}

using Unpaired = std::vector<const std::pair<const TestId, Fate>*>;

Unpaired only_in(const Tally& one, const Tally& other) {
    Unpaired tests;
    for (const auto& test : one.tests()) {
        if (!test.first.name.empty() && other.fate_of(test.first) == Fate::absent) tests.push_back(&test);
    }
    return tests;
}

}  // namespace

std::string TestId::str() const {
    const auto whole = suite.empty() || name.empty() ? suite + name : suite + "::" + name;
    return twin == 0 ? whole : fmt::format("{} ({})", whole, twin + 1);
}

std::string_view TestId::short_name() const {
    auto rest = without_parameters(name);
    for (const auto separator : name_separators) {
        if (const auto at = rest.rfind(separator); at != std::string_view::npos)
            rest.remove_prefix(at + separator.size());
    }
    // unittest joins a class and its method with a dot. In a sentence, a dot is text.
    if (const auto at = rest.rfind('.'); at < rest.size() - 1 && !contains(rest, ' ')) rest.remove_prefix(at + 1);
    return rest;
}

bool TestId::is_named_by(std::string_view pattern) const {
    // Parameters are in brackets, so only '*' is special.
    std::string glob;
    for (const char letter : with_dots(trim(pattern)))
        glob += letter == '*' ? std::string("*") : std::string{'\\', letter};
    const std::array spellings{str(), TestId{suite, std::string(without_parameters(name))}.str()};
    return std::ranges::any_of(spellings, [&](const std::string& spelling) {
        return fnmatch(("*." + glob).c_str(), ("." + with_dots(spelling)).c_str(), 0) == 0;
    });
}

void Tally::add(const TestReport& report) {
    // Twins may run in any order, so they are numbered by outcome.
    std::map<TestId, std::size_t> seen;
    for (const auto outcome :
         {TestOutcome::passed, TestOutcome::failed, TestOutcome::skipped, TestOutcome::unloadable}) {
        for (const auto& test : report.tests) {
            if (test.outcome != outcome) continue;
            auto& fate = tests_[{test.suite, test.name, seen[{test.suite, test.name}]++}];
            fate = fate_after(fate, outcome);
        }
    }
}

Fate Tally::fate_of(const TestId& test) const {
    const auto found = tests_.find(test);
    return found == tests_.end() ? Fate::absent : found->second;
}

bool Tally::has(Fate fate) const {
    return std::ranges::any_of(tests_, [fate](const auto& test) { return test.second == fate; });
}

Pairing::Pairing(const Tally& earlier, const Tally& later) : earlier_(earlier), later_(later) {
    auto lost = only_in(earlier, later);
    auto gained = only_in(later, earlier);
    const auto pair_by = [&](const auto& key_of) {
        std::multimap<std::string, Unpaired::value_type> on_offer;
        for (const auto* test : gained) on_offer.emplace(key_of(test->first), test);
        std::erase_if(lost, [&](const auto* test) {
            const auto key = key_of(test->first);
            const auto partner = on_offer.lower_bound(key);
            if (partner == on_offer.end() || partner->first != key) return false;
            moved_to_[test->first] = partner->second->second;
            moved_from_[partner->second->first] = test->second;
            on_offer.erase(partner);
            return true;
        });
        std::erase_if(gained, [&](const auto* test) { return moved_from_.contains(test->first); });
    };
    pair_by([](const TestId& test) { return test.name; });
    pair_by(last_part_of);
    pair_by(family_of);
}

Fate Pairing::later_fate_of(const TestId& earlier) const {
    const auto moved = moved_to_.find(earlier);
    return moved != moved_to_.end() ? moved->second : later_.fate_of(earlier);
}

Fate Pairing::earlier_fate_of(const TestId& later) const {
    const auto moved = moved_from_.find(later);
    return moved != moved_from_.end() ? moved->second : earlier_.fate_of(later);
}

}  // namespace berm
