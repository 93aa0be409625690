#include "settings/configuration.hpp"

#include "boundary/view/globs.hpp"
#include "commands/keyboard/answer_line.hpp"
#include "property.hpp"
#include "toml/packed.hpp"

namespace berm {
namespace {

using testing::error_of;
using testing::for_all;
using testing::text_from;

TEST(Settings, HaveNamesOfTheirOwnAndDefaultsThatAreRead) {
    for (const auto* spec : all_settings()) {
        EXPECT_EQ(setting_with_option(spec->name), spec);
        EXPECT_EQ(setting_with_key(spec->key), *spec->key == '\0' ? nullptr : spec) << spec->name;
        EXPECT_TRUE(*spec->standard == '\0' || spec->check(spec->standard)) << spec->name;
        // `berm trust` has words for all that it can open.
        EXPECT_TRUE(*spec->opens != '\0' || spec->untrusted == SettingSpec::Untrusted::may_add || *spec->key == '\0')
            << spec->name;
    }
}

TEST(Settings, AreTypedAndTheLastValueCounts) {
    const Settings settings(Options()
                                .add(setting::memory, {"1G", "2G"})
                                .add(setting::host_ports, {"80", "81"})
                                .add(setting::rm, {"true", "false"})
                                .add(setting::min_isolation, {"vm", "native"}));
    EXPECT_EQ(settings.memory, gibibytes(2));
    EXPECT_EQ(settings.host_ports, (std::vector{Port{80}, Port{81}}));
    EXPECT_FALSE(settings.rm);
    EXPECT_EQ(settings.min_isolation.value(), Isolation::vm);
    EXPECT_EQ(settings.verify_timeout, std::chrono::minutes(30));
}

TEST(Settings, OfAStoredTaskOpenThoughOneIsBad) {
    const auto stored = Options().add(setting::pids, {"many"}).add(setting::freeze, {"@gone"});
    EXPECT_TRUE(error_of(Settings::checked(stored)).starts_with("--freeze: there is no preset @gone"));
    EXPECT_EQ(Settings(stored).pids, 4096U);
    EXPECT_EQ(Settings(stored).freeze, Strings{"@gone"});
}

TEST(Settings, ThatOpenTheNetworkReachNeitherSetupNorACleanRoom) {
    for (const auto* spec : all_settings()) {
        if (std::string_view(spec->key).starts_with("network.")) {
            EXPECT_EQ(spec->affects, 0U) << spec->key;
        }
    }
}

TEST(Settings, AreReadOrNameTheirLine) {
    for_all([] {
        const auto text = *text_from({"[network]\n", "[limits]\n", "allow = ", "memory = ", "hide = ", "rm = ", "[",
                                      "]",           "\"a.test\"", "\"1G\"",   "true",      "1",       ",",     "\n",
                                      "\r\n",        "#",          "{",        "}",         "a.",      "\xff"});
        const auto settings = parse_settings(text, "berm.toml", Author::user);
        RC_ASSERT(settings || error_of(settings).starts_with("berm.toml:"));
    });
}

TEST(Settings, NameTheKeyBehindAnyOneSlip) {
    for_all([] {
        const auto* key = all_settings()[*rc::gen::inRange<std::size_t>(0, all_settings().size())]->key;
        std::string typed = key;
        RC_PRE(!typed.empty());
        typed.insert(*rc::gen::inRange<std::size_t>(0, typed.size()), "z");
        RC_ASSERT(
            error_of(parse_settings(typed + " = 1", "f", Author::user)).find(std::string("The nearest is ") + key) !=
            std::string::npos);
    });
}

TEST(PackedToml, KeepsKeysAndValues) {
    for_all([] {
        const auto values = *rc::gen::container<Strings>(text_from({"a", "\n", "\"", ")", "\\", "é"}));
        TomlEntry entry{.key = {"table", "a.key"}};
        for (const auto& value : values) entry.values.push_back({.text = value});
        const auto literal = packed_literal({entry, entry});
        const auto start = literal.find('(') + 1;
        const auto entries = unpack_toml(literal.substr(start, literal.rfind(')') - start));
        RC_ASSERT(entries.size() == 2U);
        RC_ASSERT(entries.back().key == entry.key);
        RC_ASSERT(entries.back().texts() == values);
    });
}

TEST(Globs, CoverAllBeneathACoveredFolder) {
    for_all([] {
        const Globs globs(
            *rc::gen::container<Strings>(rc::gen::scale(0.1, text_from({"a", "b", "*", "**", "/", "!", "?", "[ab]"}))));
        const auto folder = Path("a" + *text_from({"a", "b", "/a", "/b"}));
        if (globs.match(folder, true)) RC_ASSERT(globs.match(folder / "b/a").has_value());
    });
}

TEST(Globs, MatchAPathByItsOwnName) {
    for_all([] {
        const auto path = "a" + *text_from({"a", "b", "/a", ".c", "é"});
        RC_ASSERT(Globs({"/" + path}).match(path).has_value());
        RC_ASSERT(!Globs({"/" + path}).match("b/" + path));
    });
}

TEST(AnswerLine, IsNeverTypedByTheTerminalOrAPaste) {
    for_all([] {
        const auto sent = *text_from({"\033[?1;2$y", "\033[8;24;80t", "\033[0n", "\033P1$ry\033\\", "\033]11;y\a",
                                      "\033[Myyy", "\033[200~y\r\033[201~"});
        cli::AnswerLine line;
        std::string passed;
        RC_ASSERT(line.take(sent, passed) == cli::AnswerLine::Ending::none);
        RC_ASSERT(line.text().empty());
        RC_ASSERT(passed == sent);
    });
}

}  // namespace
}  // namespace berm
