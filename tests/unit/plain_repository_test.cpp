#include "git/plain_repository.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

TEST(PlainConfig, ListsWhatGitWrites) {
    using namespace std::string_literals;
    EXPECT_EQ(
        list_plain_config("# mine\n[Core]\n\tBare = false\n\tflag\n[remote \"Far.away\"]\n\turl = \"a # b\"", "local"),
        "local\0core.bare\nfalse\0local\0core.flag\0local\0remote.Far.away.url\na # b\0"s);
}

TEST(PlainConfig, LeavesTheRestToGit) {
    for (const char* text : {"[include]\npath = x", "[includeIf \"gitdir:/\"]\npath = x", "[a] b = c", "[a.b]\nc = d",
                             "[a]\nb = c\\\nd", "[a]\r\nb = c", "\xef\xbb\xbf[a]\nb = c", "b = c", "[a]\nb = c ; d"})
        EXPECT_EQ(list_plain_config(text, "local"), std::nullopt) << text;
}

TEST(PlainConfig, WhateverItReadsGitReadsAlike) {
    const auto git = Git::find("/");
    ASSERT_TRUE(git);
    const auto plain =
        rc::gen::element<std::string>("[a]", "[B \"c D\"]", "k = v", "\tKey-2=\"v;\" ", "flag", "e =", "; x", "");
    const auto noise = rc::gen::resize(
        3, text_from({"\"", "\\", "#", ";", " ", "\t", "\r", "\n", "\v", "[", "]", "=", ".", "-", "1", "x", "\xa0"}));
    int compared = 0;
    for_all([&] {
        std::string text = "[s]\n";
        for (const auto& line : *rc::gen::container<Strings>(3, plain)) text += line + "\n";
        text.insert(*rc::gen::inRange<std::size_t>(0, text.size()), *noise);
        const auto listing = list_plain_config(text, "command");
        if (!listing) return;
        ++compared;
        RC_ASSERT(git->run({"config", "--file", "-", "--list", "--show-scope", "-z"}, text).value_or("refused") ==
                  *listing);
    });
    EXPECT_GT(compared, 100);
}

}  // namespace
}  // namespace berm::testing
