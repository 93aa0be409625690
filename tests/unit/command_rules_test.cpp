#include "base/files.hpp"
#include "base/tree.hpp"
#include "command_rules/built_in.hpp"
#include "command_rules/judge.hpp"
#include "command_rules/patterns.hpp"
#include "property.hpp"
#include "toml/packed.hpp"

namespace berm {
namespace {

using testing::for_all;
using testing::text_from;

constexpr std::string_view examples_text =
#include "command_examples.toml.inc"
    ;

// A home with a project in it, as the examples expect.
class BuiltInRules : public ::testing::Test {
public:
    ScratchFolder scratch = ScratchFolder::make_in("/var/tmp").value();
    Path home = real_path(scratch.path()).value() / "home";
    Path project = home / "project";
    CommandRules rules = built_in_command_rules();

    BuiltInRules() {
        for (const char* file : {"project/README.md", "project/src/a", "project/build/a", "project/.git/objects/a",
                                 "project/.git/refs/a", "notes/a", ".cache/x/a"})
            EXPECT_TRUE(place_file(home / file, ""));
        rules.surroundings = {.project = project.str(), .home = home.str()};
    }

    Ruling ruling_on(std::string line) {
        for (const auto& [name, value] : {std::pair{"$HOME", home}, {"$PROJECT", project}}) {
            for (std::size_t at = 0; (at = line.find(name)) != std::string::npos;)
                line.replace(at, std::string_view(name).size(), value.str());
        }
        const auto words = split_command(line).value_or(Strings{"unreadable"});
        const auto program = std::ranges::find_if(words, [](const auto& word) { return !contains(word, '='); });
        return Judge(rules).judge({.path = program == words.end() ? "" : *program,
                                   .arguments = {program, words.end()},
                                   .directory = [&] { return project; },
                                   .environment = [&] { return Strings(words.begin(), program); },
                                   .is_inside = false},
                                  [](const std::string& /*topic*/) { return false; });
    }
};

TEST_F(BuiltInRules, DecideTheirExamples) {
    Strings exemplified;
    for (const auto& entry : unpack_toml(examples_text)) {
        for (const auto& line : entry.texts()) {
            const auto ruling = ruling_on(line);
            if (entry.key.back() == "passes") {
                EXPECT_EQ(name_of(ruling.answer), "allow") << line;
            } else {
                EXPECT_EQ(ruling.rule != nullptr ? ruling.rule->name : "(unlisted)", entry.key.front()) << line;
                exemplified.push_back(entry.key.front());
            }
        }
    }
    for (const auto& rule : rules.rules) {
        EXPECT_TRUE(contains(exemplified, rule.name)) << rule.name;
        EXPECT_LE(rule.when, Condition::names_docker_socket) << rule.name;
        EXPECT_EQ(rule.instead.empty(), rule.answer == Answer::allow) << rule.name;
    }
}

TEST_F(BuiltInRules, NameProgramsAsReadingsDo) {
    for (const auto& rule : rules.rules) {
        for (const auto line : split(rule.commands, '\n'))
            EXPECT_EQ(normal_pattern(line, rules.programs).value_or("(refused)"), trim(line)) << rule.name;
    }
}

TEST_F(BuiltInRules, SeeAPushBehindAnyLeadingOptions) {
    for_all([&] {
        const auto options =
            *text_from({"-C push ", "-c a.b=c ", "--no-pager ", "--git-dir=x ", "--git-dir x ", "-p "});
        RC_ASSERT(ruling_on("git " + options + "push origin").answer == Answer::ask);
        RC_ASSERT(ruling_on("git " + options + "stash push").answer == Answer::allow);
    });
}

TEST_F(BuiltInRules, AreNeverLoosenedByAnUntrustedRule) {
    const auto built_in = rules;
    for_all([&] {
        const auto words = text_from({"git ", "push ", "npm ",  "install ", "rm ", "-rf ", "psql ", "-h ",
                                      "-c ",  "x ",    "* ",    "python ",  "-m ", "npx ", "-- ",   "- ",
                                      "= ",   "/ ",    "find ", "-delete ", "@ ",  "'' "});
        const auto line = *words;
        rules = built_in;
        rules.unlisted = rules.unlisted_by_trusted = *rc::gen::element(Answer::allow, Answer::ask, Answer::never);
        const auto before = ruling_on(line).answer;
        rules.rules.push_back(
            {.answer = *rc::gen::element(Answer::allow, Answer::ask),
             .commands = normal_pattern(*rc::gen::oneOf(words, rc::gen::just(line)), rules.programs).value_or("*"),
             .source = "berm.toml:1",
             .trusted = false});
        RC_ASSERT(ruling_on(line).answer >= before);
    });
}

TEST(SplitCommand, ReadsQuotedWordsBack) {
    for_all([] {
        const auto words = *rc::gen::container<Strings>(text_from({"a", " ", "\"", "-", "\t", "é"}));
        std::string line;
        for (const auto& word : words) line += "'" + word + "' ";
        RC_ASSERT(split_command(line).value() == words);
    });
}

}  // namespace
}  // namespace berm
