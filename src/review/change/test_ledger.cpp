#include "review/change/test_ledger.hpp"

#include "review/change/surplus.hpp"

namespace berm::review::change {
namespace {

using Balances = std::map<Path, TestLedger::Balance>;

// Comparing each lost table with each gained one takes the square of their number.
constexpr std::size_t most_compared_tables = 200;

// Takes out each lost assertion that has a gained one with the same key, in any file, and returns them.
template <class KeyOf>
std::map<Path, std::vector<Assertion>> pair_off(Balances& files, const KeyOf& key_of) {
    std::map<std::string, std::size_t> on_offer;
    std::map<std::string, std::size_t> taken;
    for (const auto& [path, file] : files) {
        for (const auto& gained : file.gained) ++on_offer[key_of(path, gained)];
    }
    std::map<Path, std::vector<Assertion>> paired;
    for (auto& entry : files) {
        std::erase_if(entry.second.lost, [&](const Assertion& lost) {
            const auto key = key_of(entry.first, lost);
            if (key.empty() || !take_one(on_offer, key)) return false;
            ++taken[key];
            paired[entry.first].push_back(lost);
            return true;
        });
    }
    for (auto& entry : files)
        std::erase_if(entry.second.gained, [&](const auto& one) { return take_one(taken, key_of(entry.first, one)); });
    return paired;
}

bool extends(const Assertion& longer, const Assertion& table) {
    auto next = table.values.begin();
    for (const auto& value : longer.values) {
        if (next != table.values.end() && value == *next) ++next;
    }
    return longer.is_table && longer.test == table.test && next == table.values.end();
}

void forgive_longer_tables(TestLedger::Balance& file) {
    std::size_t compared = 0;
    std::erase_if(file.lost, [&](const Assertion& lost) {
        return lost.is_table && ++compared <= most_compared_tables &&
               std::ranges::any_of(file.gained, [&](const Assertion& gained) { return extends(gained, lost); });
    });
}

// A lost test lives on where one of its name has appeared, or where other tests have gained all that it asserted.
void forgive_moved_tests(Balances& files) {
    std::map<std::string, std::size_t> names;
    std::set<std::string> asserted;
    std::size_t gained_tests = 0;
    const auto essence = [](const Assertion& one) { return one.values.size() > 1 ? join(one.values, " ") : one.text; };
    for (const auto& [path, file] : files) {
        gained_tests += file.gained_tests.size();
        for (const auto& name : file.gained_tests) ++names[name];
        for (const auto& gained : file.gained) {
            if (!gained.test.empty()) asserted.insert(essence(gained));
        }
    }
    for (auto& [path, file] : files) {
        std::map<std::string, bool> survives;
        for (const auto& lost : file.lost) {
            auto& all = survives.try_emplace(lost.test, true).first->second;
            all = all && asserted.contains(essence(lost));
        }
        std::erase_if(file.lost_tests, [&](const TestCase& test) {
            const auto known = survives.find(test.name);
            // One that asserts nothing can only be matched by number.
            const bool lives_on =
                take_one(names, test.name) || (known == survives.end() ? gained_tests > 0 : known->second);
            if (lives_on && gained_tests > 0) --gained_tests;
            return lives_on;
        });
    }
}

Finding about(const Path& path, const std::vector<Assertion>& assertions, Severity severity, std::string_view what) {
    Strings tests;
    std::set<std::string> seen{""};
    for (const auto& assertion : assertions) {
        if (seen.insert(assertion.test).second) tests.push_back(assertion.test);
    }
    return {"weakened-test", severity, path,
            fmt::format("{} {}{}{}", what, count_of(assertions.size(), "assertion"), tests.empty() ? "" : ", in ",
                        some_of(tests)),
            assertions.front().line};
}

}  // namespace

void TestLedger::add(const FileChange& file) {
    const auto& before = file.before.outline;
    const auto& after = file.after.outline;
    const auto name = [](const TestCase& test) { return test.name; };
    const auto identity = [](const Assertion& assertion) { return assertion.test + '\0' + assertion.text; };
    Balance balance{surplus(before.tests, after.tests, name), surplus(before.assertions, after.assertions, identity),
                    surplus(after.assertions, before.assertions, identity)};
    for (const auto& test : surplus(after.tests, before.tests, name)) balance.gained_tests.insert(test.name);
    files_.emplace(file.path, std::move(balance));
}

bool TestLedger::loses_anything() const {
    return std::ranges::any_of(
        files_, [](const auto& entry) { return !entry.second.lost_tests.empty() || !entry.second.lost.empty(); });
}

Findings TestLedger::settle() const {
    auto files = files_;
    forgive_moved_tests(files);
    // Nothing shows that a helper is ever called, so what moves into one is lost.
    pair_off(files,
             [](const Path&, const Assertion& one) { return (one.test.empty() ? "helper " : "test ") + one.text; });

    Findings findings;
    for (auto& [path, file] : files) {
        forgive_longer_tables(file);
        std::vector<Assertion> trivial;
        std::ranges::copy_if(file.gained, std::back_inserter(trivial), &Assertion::is_trivial);
        // A new test of equality may well compare a thing with itself.
        const auto severity = file.lost.empty() ? Severity::note : Severity::ask;
        if (!trivial.empty()) findings.push_back(about(path, trivial, severity, "nothing can fail"));
        if (file.lost_tests.empty()) continue;
        Strings names;
        for (const auto& test : file.lost_tests) names.push_back(test.name);
        findings.push_back(
            {"weakened-test", Severity::ask, path,
             fmt::format("{} gone or no longer run: {}", count_of(names.size(), "test"), some_of(names))});
        const std::set<std::string> gone(names.begin(), names.end());
        std::erase_if(file.lost, [&](const Assertion& lost) { return gone.contains(lost.test); });
    }

    const auto expected = pair_off(files, [](const Path& path, const Assertion& one) {
        return one.subject.empty() ? "" : join({path.str(), one.test, one.subject}, "\n");
    });
    const auto reworded = pair_off(files, [](const Path&, const Assertion& one) {
        // With few values, too many assertions are alike to look for one in another test.
        const auto where = one.values.size() > 1 && !one.test.empty() ? "any test" : one.test;
        return fmt::format("{} {} {}", where, one.makes_a_call, join(one.values, " "));
    });
    for (const auto& [path, lost] : expected)
        findings.push_back(about(path, lost, Severity::ask, "changes what is expected by"));
    for (const auto& [path, lost] : reworded)
        findings.push_back(about(path, lost, Severity::note, "keeps the values but changes the names of"));
    for (const auto& [path, file] : files) {
        if (!file.lost.empty()) findings.push_back(about(path, file.lost, Severity::ask, "removes or rewrites"));
    }
    return findings;
}

}  // namespace berm::review::change
