#include "base/units.hpp"

#include "property.hpp"
#include "settings/task_name.hpp"

namespace berm::testing {
namespace {

using namespace std::chrono_literals;

TEST(Sizes, TakeTheUsualSpellings) {
    for (const char* text : {"512M", "512m", "512MB", "512MiB", "512 M", "0.5G", "524288k"}) {
        EXPECT_EQ(parse_size(text).value_or(Bytes{}), mebibytes(512)) << text;
    }
}

TEST(Sizes, RefuseWhatIsAmbiguousOrAbsurd) {
    for (const char* text : {"", "512", "G", "-1G", "0M", "1.2.3G", "1e3M", "4X", "4GG", "1,5G", "1BB"}) {
        EXPECT_NE(error_of(parse_size(text)).find("such as 512M"), std::string::npos) << text;
    }
    EXPECT_EQ(error_of(parse_size("99999999999T")), "that is too large a size. Give at most 1048576T");
}

TEST(Sizes, ReadBackWhatTheyPrint) {
    for_all([] {
        const Bytes size{*rc::gen::inRange<std::uint64_t>(1, 1024) << (10 * *rc::gen::inRange(0, 5))};
        RC_ASSERT(parse_size(size.str()).value_or(Bytes{}) == size);
    });
}

TEST(Durations, AddTheirParts) {
    EXPECT_EQ(parse_duration("1h30m").value_or(0ms), 90min);
    EXPECT_EQ(parse_duration("1.5s").value_or(0ms), 1500ms);
    EXPECT_EQ(parse_duration("250MS").value_or(0ms), 250ms);
    for (const char* text : {"", "10", "h", "0s", "-5m", "1h30", "5 fortnights"}) {
        EXPECT_NE(error_of(parse_duration(text)).find("such as 90s"), std::string::npos) << text;
    }
    EXPECT_EQ(error_of(parse_duration("99999d")), "that is too long a duration. Give at most 3650d");
}

TEST(Durations, ReadBackWhatTheyPrint) {
    for_all([] {
        const std::chrono::milliseconds duration = std::chrono::seconds(*rc::gen::inRange(1, 3600));
        RC_ASSERT(parse_duration(describe(duration)).value_or(0ms) == duration);
    });
}

TEST(Quantities, AreNeverZeroOnceAccepted) {
    for_all([] {
        const auto text =
            *rc::gen::scale(0.05, text_from({"0", "1", "9999999", ".", "-", " ", "m", "s", "G", "e", "inf"}));
        RC_ASSERT(parse_size(text).value_or(Bytes{1}).count > 0U);
        RC_ASSERT(parse_duration(text).value_or(1ms) > 0ms);
        RC_ASSERT(parse_count(text).value_or(1U) > 0U);
        RC_ASSERT(parse_port(text).value_or(Port{1}) != Port{0});
        RC_ASSERT(parse_cores(text).value_or(Millicores{1}) != Millicores{0});
    });
}

TEST(TaskNames, CannotBePathsOptionsOrBadRefs) {
    for (const char* text : {"", "-x", ".x", "a/b", "a..b", "a b", "a.lock", "a.", "a\n", "\xc3\xa9", "a@{1}"}) {
        EXPECT_NE(error_of(TaskName::parse(text)).find("is not a task name"), std::string::npos) << text;
    }
    EXPECT_FALSE(TaskName::parse(std::string(65, 'a')));
    EXPECT_TRUE(TaskName::parse("Fix_login-2.1"));
}

TEST(TaskNames, ThatAreGeneratedAreValid) {
    for (int attempt = 0; attempt < 200; ++attempt) EXPECT_TRUE(TaskName::parse(TaskName::generate(attempt).str()));
}

}  // namespace
}  // namespace berm::testing
