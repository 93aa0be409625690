#include "helpers/review/change/test_ledger.hpp"

#include "helpers/review/change/patterns.hpp"

namespace berm::review::change {
namespace {

using Balances = std::map<Path, TestLedger::Balance>;

// Comparing each lost table with each gained one takes the square of their number.
constexpr std::size_t most_compared_tables = 200;

bool is_distinctive(const Assertion& assertion) {
    return assertion.values.size() > 1;
}

// What stays of an assertion when things are renamed.
std::string essence_of(const Assertion& assertion) {
    return is_distinctive(assertion) ? join(assertion.values, " ") : assertion.text;
}

enum class Calls : std::uint8_t { may_go, must_stay };

// Takes out each lost assertion that has a gained one with the same key, in any file, and returns them.
template <class KeyOf>
std::map<Path, std::vector<Assertion>> pair_off(Balances& files, const KeyOf& key_of, Calls calls = Calls::may_go) {
    const auto marked = [](const std::string& key, bool makes_a_call) { return key + (makes_a_call ? "+" : "-"); };
    std::map<std::string, std::size_t> on_offer;
    std::map<std::string, std::size_t> taken;
    for (const auto& [path, file] : files) {
        for (const auto& gained : file.gained) ++on_offer[marked(key_of(path, gained), gained.makes_a_call)];
    }
    std::map<Path, std::vector<Assertion>> paired;
    for (auto& entry : files) {
        std::erase_if(entry.second.lost, [&](const Assertion& lost) {
            const auto key = key_of(entry.first, lost);
            auto partner = marked(key, lost.makes_a_call);
            if (on_offer[partner] == 0) partner = marked(key, calls == Calls::must_stay || !lost.makes_a_call);
            if (key.empty() || !take_one(on_offer, partner)) return false;
            ++taken[partner];
            paired[entry.first].push_back(lost);
            return true;
        });
    }
    for (auto& entry : files) {
        std::erase_if(entry.second.gained, [&](const Assertion& gained) {
            return take_one(taken, marked(key_of(entry.first, gained), gained.makes_a_call));
        });
    }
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

// A case has become a row where its test gained a table, and an assertion, that between them have all its values.
void forgive_cases_in_tables(TestLedger::Balance& file) {
    std::map<std::string, std::set<std::string>> rows;
    for (const auto& gained : file.gained) {
        if (gained.is_table) rows[gained.test].insert(gained.values.begin(), gained.values.end());
    }
    std::size_t compared = 0;
    std::erase_if(file.lost, [&](const Assertion& lost) {
        if (lost.is_table || !rows.contains(lost.test) || ++compared > most_compared_tables) return false;
        Strings rest;
        const auto is_outside = [&](const std::string& value) { return !rows[lost.test].contains(value); };
        std::ranges::copy_if(lost.values, std::back_inserter(rest), is_outside);
        return rest != lost.values && std::ranges::any_of(file.gained, [&](const Assertion& gained) {
                   return gained.test == lost.test && gained.values == rest && !gained.is_trivial;
               });
    });
}

// A lost test lives on where one of its name has appeared, or where other tests have gained all that it asserted.
void forgive_moved_tests(Balances& files) {
    std::map<std::string, std::size_t> names;
    std::set<std::string> asserted;
    std::size_t gained_tests = 0;

    for (const auto& [path, file] : files) {
        gained_tests += file.gained_tests.size();
        for (const auto& name : file.gained_tests) ++names[name];
        for (const auto& gained : file.gained) {
            if (!gained.test.empty()) asserted.insert(essence_of(gained));
        }
    }
    for (auto& [path, file] : files) {
        std::map<std::string, bool> survives;
        for (const auto& lost : file.lost) {
            auto& all = survives.try_emplace(lost.test, true).first->second;
            all = all && asserted.contains(essence_of(lost));
        }
        std::erase_if(file.lost_tests, [&](const TestCase& test) {
            const auto known = survives.find(test.name);
            // A test that asserts nothing can only be matched by number.
            const bool lives_on =
                take_one(names, test.name) || (known == survives.end() ? gained_tests > 0 : known->second);
            if (lives_on && gained_tests > 0) --gained_tests;
            return lives_on;
        });
    }
}

bool has_whole_word(std::string_view text, std::string_view word) {
    const auto is_letter_at = [&](std::size_t at) {
        return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
    };
    for (auto at = text.find(word); !word.empty() && at != std::string_view::npos; at = text.find(word, at + 1)) {
        if (!is_letter_at(at - 1) && !is_letter_at(at + word.size())) return true;
    }
    return false;
}

void forgive_judged_tests(TestLedger::Balance& file, const Strings& judged_tests) {
    std::map<std::string, bool> known;
    const auto is_judged = [&](const std::string& heading) {
        const auto [entry, is_new] = known.try_emplace(heading);
        // GoogleTest's heading is "Suite, Name".
        const auto name = is_new && contains(heading, ',') ? trim(cut(heading, ',').second) : std::string_view();
        const auto names_it = [&](const std::string& full) {
            return has_whole_word(full, heading) || (!name.empty() && full.ends_with(name));
        };
        if (is_new) entry->second = std::ranges::any_of(judged_tests, names_it);
        return entry->second;
    };
    std::erase_if(file.lost_tests, [&](const TestCase& test) { return is_judged(test.name); });
    std::erase_if(file.lost, [&](const Assertion& lost) { return is_judged(lost.test); });
}

// An assertion's comparisons and matchers, and how many literals it has.
std::string strictness_of(const Assertion& assertion) {
    std::string checks;
    for (const std::string_view value : assertion.values)
        checks.append(named("literal").is_in(value) ? "0" : value) += " ";
    return checks;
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

Heirs TestLedger::heirs() const {
    std::set<std::string> lost;
    bool loses_a_blank_test = false;
    for (const auto& [path, file] : files_) {
        std::set<std::string> asserting;
        for (const auto& assertion : file.lost) {
            lost.insert(essence_of(assertion));
            asserting.insert(assertion.test);
        }
        for (const auto& test : file.lost_tests) loses_a_blank_test |= !asserting.contains(test.name);
    }
    Heirs heirs;
    for (const auto& [path, file] : files_) {
        if (loses_a_blank_test) heirs[path].insert(file.gained_tests.begin(), file.gained_tests.end());
        for (const auto& gained : file.gained) {
            if (lost.contains(essence_of(gained))) heirs[path].insert(gained.test);
        }
    }
    return heirs;
}

Findings TestLedger::settle(const ChangeRules& given) const {
    auto files = files_;
    forgive_moved_tests(files);
    // Nothing shows that a helper is ever called, so what moves into one is lost.
    pair_off(files,
             [](const Path&, const Assertion& one) { return (one.test.empty() ? "helper " : "test ") + one.text; });

    Findings findings;
    for (auto& [path, file] : files) {
        forgive_longer_tables(file);
        forgive_cases_in_tables(file);
        forgive_judged_tests(file, given.judged_tests);
        std::vector<Assertion> trivial;
        std::ranges::copy_if(file.gained, std::back_inserter(trivial), &Assertion::is_trivial);
        // A new test of equality may well compare a thing with itself.
        const auto severity = file.lost.empty() ? Severity::note : Severity::ask;
        if (!trivial.empty()) findings.push_back(about(path, trivial, severity, "checks nothing with"));
        if (file.lost_tests.empty()) continue;
        Strings names;
        for (const auto& test : file.lost_tests) names.push_back(test.name);
        findings.push_back(
            {"weakened-test", Severity::ask, path,
             fmt::format("{} gone or no longer run: {}", count_of(names.size(), "test"), some_of(names))});
        const std::set<std::string> gone(names.begin(), names.end());
        std::erase_if(file.lost, [&](const Assertion& lost) { return gone.contains(lost.test); });
    }

    const auto rerun = pair_off(
        files,
        [&](const Path& path, const Assertion& one) {
            if (one.is_trivial || !contains(given.rerun_files, path.str())) return std::string();
            // A helper's edit may be what changed the tests that the user is asked about.
            const bool is_asked = given.asks_of_changed_tests && one.test.empty();
            return join({path.str(), one.test, is_asked ? "" : strictness_of(one)}, "\n");
        },
        Calls::must_stay);
    const auto expected = pair_off(files, [](const Path& path, const Assertion& one) {
        return one.subject.empty() ? "" : join({path.str(), one.test, one.subject}, "\n");
    });
    const auto reworded = pair_off(
        files,
        [](const Path&, const Assertion& one) {
            // With few values, too many assertions are alike to look for one in another test.
            return (is_distinctive(one) && !one.test.empty() ? "any test" : one.test) + "\n" + join(one.values, " ");
        },
        Calls::must_stay);
    const auto other_input = pair_off(files, [](const Path& path, const Assertion& one) {
        return one.bare_check.empty() ? "" : join({path.str(), one.test, one.bare_check}, "\n");
    });
    for (const auto& [path, lost] : rerun) findings.push_back(about(path, lost, Severity::note, "rewrites"));
    for (const auto& [path, lost] : other_input)
        findings.push_back(about(path, lost, Severity::note, "changes the input of"));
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
