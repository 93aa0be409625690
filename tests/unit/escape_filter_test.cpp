#include "boundary/escape_filter.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

std::string filtered(std::string_view bytes) {
    return EscapeFilter().pass(bytes);
}

rc::Gen<std::string> terminal_noise() {
    return text_from({"\033", "]", "[", "52", ";", "c", "0", "\a", "\\", "P", "_", "\n", "\x18", "\xc2", "\x9d",
                      "\033]52;c;aGk=\a", "?", "h", "21t"});
}

TEST(EscapeFilter, PassesWhatDrawsTheScreen) {
    const std::string screen =
        "\033[?1049h\033[2J\033[1;31mcaf\xc3\xa9\033[0m\r\n\033]0;title\a\033]8;;file:///"
        "a\033\\\033]11;?\a\033[6n\0337";
    EXPECT_EQ(filtered(screen), screen);
}

TEST(EscapeFilter, DropsWhatReachesBeyondIt) {
    for (const char* sequence : {"\033]52;c;aGk=\a", "\033]52;c;?\033\\", "\033]052;c;aGk=\a", "\033]1337;File=:aGk=\a",
                                 "\033]5522;type=read\033\\", "\033_Gt=f;L2V0Yw==\033\\", "\033Ptmux;x\033\\",
                                 "\033[21t", "\033[5i", "\033[1;1;1;1;1;1*y", "\x05", "\xc2\x9d", "\033%@"}) {
        EXPECT_EQ(filtered(std::string("a") + sequence + "b"), "ab") << sequence + 1;
    }
    EXPECT_EQ(filtered("\033]0;" + std::string(5000, 'x') + "\ab"), "b");
}

TEST(EscapeFilter, NeverLetsAClipboardSequenceThrough) {
    for_all([] {
        const auto out = filtered(*terminal_noise());
        RC_ASSERT(out.find("\033]52") == std::string::npos);
        RC_ASSERT(out.find("\xc2\x9d") == std::string::npos);
        RC_ASSERT(filtered(out) == out);
    });
}

TEST(EscapeFilter, DoesNotDependOnWhereOutputIsCut) {
    for_all([] {
        const auto bytes = *terminal_noise();
        const auto cut_at = *rc::gen::inRange<std::size_t>(0, bytes.size() + 1);
        EscapeFilter filter;
        const auto first = filter.pass(bytes.substr(0, cut_at));
        RC_ASSERT(first + filter.pass(bytes.substr(cut_at)) == filtered(bytes));
    });
}

TEST(EscapeFilter, UndoesOnlyTheModesLeftChanged) {
    EscapeFilter filter;
    filter.pass("\033[?1049;2004h\033[?25l\033[?2004l\033[>1u");
    EXPECT_EQ(filter.restoration(), "\033[?1049l\033[?25h\033[<1u");
    filter.pass("\033[?1049l\033[?25h\033[<u");
    EXPECT_EQ(filter.restoration(), "");
}

}  // namespace
}  // namespace berm::testing
