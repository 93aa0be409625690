#include "helpers/inspect/stacks/ci.hpp"
#include "helpers/inspect/stacks/python_text.hpp"
#include "helpers/inspect/stacks/words.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

std::string requirement_word(std::string_view text) {
    const auto found = stacks::plain_requirement(text);
    return found ? found->word : "(refused)";
}

TEST(Requirements, AreTakenOnlyIfPlain) {
    EXPECT_EQ(requirement_word("pytest  # the runner"), "pytest");
    EXPECT_EQ(requirement_word("Cover_age [toml] (>= 7.1, != 7.2.*)"), "'Cover_age[toml]>=7.1,!=7.2.*'");
    EXPECT_EQ(requirement_word("tomli;python_version<'3.11'"), "'tomli; python_version<\"3.11\"'");
    for (const auto* text :
         {"", "-e .", "a @ https://example.test/a.zip", "a b", "a>=", "a[b", "a;$(b)", "../a", "a.whl"})
        EXPECT_EQ(requirement_word(text), "(refused)") << text;
}

TEST(Requirements, AreOneInertShellWordThatReadsBackTheSame) {
    for_all([] {
        const auto pieces = text_from(
            {">=1", ",", "[b]", ";", "os_name", "==", "'", "\"", "\"c\"", " ", "$", "`", "\\", "\n", "-", "("});
        const auto found = stacks::plain_requirement("a" + *rc::gen::scale(0.06, pieces));
        if (!found || stacks::is_plain_name(found->word)) return;
        const auto inside = found->word.substr(1, found->word.size() - 2);
        RC_ASSERT(found->word == "'" + inside + "'");
        RC_ASSERT(inside.find_first_of("'$`\\\n") == std::string::npos);
        RC_ASSERT(requirement_word(inside) == found->word);
    });
}

TEST(PlainWords, NeedNoQuotesAndStayInTheProject) {
    for_all([] {
        const auto word = *rc::gen::scale(0.06, text_from({"a", "-", ".", "/", ":", " ", "$", "*", "'", "\n", "~"}));
        if (!stacks::is_plain_name(word) && !stacks::is_plain_path(word)) return;
        RC_ASSERT(word.find_first_of(" $*'\n~") == std::string::npos);
        RC_ASSERT(word.front() != '-' && word.front() != '/');
        RC_ASSERT(!contains(split(word, '/'), ".."));
    });
}

TEST(Workflows, GiveEachJobsCommands) {
    const auto jobs = stacks::jobs_in(R"(name: pip install not-this
jobs:
  unit:
    steps:
      - name: Install
        run: |
          pip install "a >= 1" \
            b==${{ matrix.b }} && pytest  # all of them
  other:
    steps:
      - run: >-
          cargo test
          --features=c
      - run: 'make check'
)");
    ASSERT_EQ(jobs.size(), 2);
    EXPECT_EQ(jobs[0].name, "unit");
    EXPECT_EQ(jobs[0].commands, (std::vector<Strings>{{"pip", "install", "a >= 1", "b==$}}"}, {"pytest"}}));
    EXPECT_EQ(jobs[1].commands, (std::vector<Strings>{{"cargo", "test", "--features=c"}, {"make", "check"}}));
    EXPECT_EQ(stacks::option_values(jobs[1].commands[0], "-F --features"), Strings{"c"});
}

TEST(Workflows, NeverGiveAnEmptyCommandOrWord) {
    for_all([] {
        const auto text = *text_from(
            {"jobs:", "\n", "  ", "- ", "run: ", ">", "|", "a", ":", "'", "\"", "\\", "${{", "}}", "#", "&&"});
        for (const auto& job : stacks::jobs_in(text)) {
            for (const auto& command : job.commands) RC_ASSERT(!command.empty() && !contains(command, ""));
        }
    });
}

TEST(IniFiles, GiveBackTheLinesThatWereWritten) {
    for_all([] {
        const auto lines =
            *rc::gen::container<Strings>(rc::gen::element<std::string>("a", "b>=1", "c: d", "[e]", "f = g"));
        const auto values =
            stacks::ini_lines("[one]\nkey =\n  # a comment\n\t" + join(lines, "\n  ") + "\n[two]\nkey: h\n");
        RC_ASSERT(values == (stacks::IniLines{{"one.key", lines}, {"two.key", {"h"}}}));
    });
}

TEST(PythonSource, ListsOnlyItsBareStrings) {
    EXPECT_EQ(stacks::strings_listed_in("('a[b]', *groups(p, 'test'),  # 'c'\n f'{d}', \"e, f\", g='h') + ['i']"),
              (Strings{"a[b]", "e, f"}));
}

TEST(PythonSource, AnyTextGivesOnlyPiecesOfItself) {
    for_all([] {
        const auto text = *text_from({"[", "]", "(", ")", "'", "\"", "a", "\n", "#", "=", " "});
        for (const auto& piece : stacks::strings_listed_in(text)) RC_ASSERT(mentions(text, piece));
        for (const auto& piece : stacks::quoted_in(text)) RC_ASSERT(mentions(text, piece) && !contains(piece, '\n'));
        for (const auto& entry : stacks::ini_lines(text)) {
            for (const auto& line : entry.second) RC_ASSERT(!line.empty() && mentions(text, line));
        }
    });
}

}  // namespace
}  // namespace berm::testing
