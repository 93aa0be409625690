#include "settings/env_file.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

Strings parsed(std::string_view text) {
    auto entries = parse_env_file(text, "vars");
    return entries ? *entries : Strings{entries.error().message};
}

TEST(EnvFiles, AreReadAsPeopleSaveThem) {
    const Strings expected{"A=1", "B=two words", "C=x#y", "D=", "E"};
    EXPECT_EQ(parsed("A=1\nB=two words\nC=x#y\nD=\nE\n"), expected);
    EXPECT_EQ(
        parsed("\xef\xbb\xbf# keys\r\n\r\nexport A = 1 # one\r\n\tB=\"two words\" # two\r\nC='x#y'\rD= # none\r\nE"),
        expected);
}

TEST(EnvFiles, ExpandNothing) {
    EXPECT_EQ(parsed("A=$HOME\nB='a\\nb'\nC=\"a\\nb\nc\"\nD=$(id)"),
              (Strings{"A=$HOME", "B=a\\nb", "C=a\nb\nc", "D=$(id)"}));
}

TEST(EnvFiles, NameTheLineButNotTheValue) {
    EXPECT_EQ(parsed("A=1\nB=\"hunter2\n"), Strings{"vars:2: the quote is never closed. Add a \""});
    EXPECT_TRUE(parsed("A='1\n2'\nsome hunter2\n").front().starts_with("vars:3: this is not NAME=VALUE"));
    EXPECT_EQ(parsed(std::string_view("\xff\xfe"
                                      "A\0=\0",
                                      6)),
              Strings{"vars is UTF-16 or binary. Save it as UTF-8 text"});
}

TEST(EnvFiles, CarryAnyValueInQuotes) {
    for_all([] {
        const auto value = *text_from({"a", " ", "#", "'", "\"", "\\", "\n", "\r", "=", "$", "n", "\xc3\xa9"});
        std::string written;
        for (const char letter : value) {
            if (contains(std::string_view("\"\\\r"), letter)) written += '\\';
            written += letter == '\r' ? 'r' : letter;
        }
        RC_ASSERT(parsed("A=\"" + written + "\"\nB=2") == (Strings{"A=" + value, "B=2"}));
    });
}

TEST(EnvFiles, YieldValidNamesOrALine) {
    for_all([] {
        const auto text =
            *rc::gen::scale(0.2, text_from({"A", "1", "=", " ", "#", "'", "\"", "\\", "\n", "\r", "export "}));
        const auto entries = parse_env_file(text, "vars");
        if (!entries) RC_ASSERT(entries.error().message.starts_with("vars:"));
        for (const auto& entry : entries.value_or(Strings{})) RC_ASSERT(is_variable_name(cut(entry, '=').first));
    });
}

}  // namespace
}  // namespace berm::testing
