#include "base/text.hpp"

#include "base/json.hpp"
#include "base/path.hpp"
#include "boundary/git/git_config.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

TEST(InertText, SpellsOutWhatWouldSteerATerminal) {
    EXPECT_EQ(inert("a\033[2Jb\r\n"), "a\\x1b[2Jb\\x0d\\x0a");
    EXPECT_EQ(inert("\xc2\x9b \x9b"), "\\xc2\\x9b \\x9b");
    EXPECT_EQ(inert(std::string{'\xe2', '\x80', '\xae'}), "\\xe2\\x80\\xae");
    EXPECT_EQ(inert("caf\xc3\xa9\t\xf0\x9f\x99\x82"), "caf\xc3\xa9\t\xf0\x9f\x99\x82");
}

TEST(InertText, IsAlwaysValidAndFreeOfControls) {
    for_all([](const std::string& bytes) {
        const auto shown = inert(bytes);
        for (std::string_view rest = shown; !rest.empty(); rest.remove_prefix(utf8_length(rest))) {
            RC_ASSERT(utf8_length(rest) != 0U);
            RC_ASSERT(static_cast<unsigned char>(rest[0]) >= 0x20 || rest[0] == '\t');
        }
    });
}

TEST(Json, CarriesAnyBytes) {
    for_all([](const std::string& before, const std::string& after) {
        const auto bytes = before + "\xef\x9c\x80\xc2\x9b" + after;
        const auto line = json_line(to_json(bytes));
        RC_ASSERT(line.find("\xc2\x9b") == std::string::npos);
        RC_ASSERT(text_of(parse_json(line).value_or(Json())) == bytes);
    });
}

TEST(Paths, ContainOnlyAtWholeNames) {
    EXPECT_TRUE(Path("/home/a").contains("/home/a/b"));
    EXPECT_TRUE(Path("/home/a/").contains("/home/a"));
    EXPECT_TRUE(Path("/").contains("/home"));
    EXPECT_FALSE(Path("/home/a").contains("/home/ab"));
    EXPECT_EQ(Path("/a/./b//../../../c").normal(), Path("/c"));
}

TEST(RemoteAddresses, LoseTheirCredentials) {
    EXPECT_EQ(without_credentials("https://me:p@ss/word@host.test/a.git?token=1"), "https://host.test/a.git");
    EXPECT_EQ(without_credentials("https://token@host.test/a.git"), "https://host.test/a.git");
    EXPECT_EQ(without_credentials("ssh://git:secret@host.test:22/a.git"), "ssh://git@host.test:22/a.git");
    EXPECT_EQ(without_credentials("git@host.test:a.git"), "git@host.test:a.git");
}

TEST(RemoteAddresses, NeverKeepAPassword) {
    for_all([] {
        const auto around = text_from({"@", ":", "/", "?", "#", "x", "://"});
        const auto scheme = *rc::gen::element<std::string>("https", "http", "ssh", "persistent-https");
        const auto url = scheme + "://me:" + *around + "SECRET" + *around + "@host.test/a.git";
        RC_ASSERT(without_credentials(url).find("SECRET") == std::string::npos);
    });
}

}  // namespace
}  // namespace berm::testing
