// Pasted paths, and trees that arrive from a task.

#include "base/encoding.hpp"
#include "commands/copy/arrival.hpp"
#include "commands/keyboard/paste_finder.hpp"
#include "commands/keyboard/pasted_paths.hpp"
#include "property.hpp"
#include "protocol/findings.hpp"
#include "review/inert_page.hpp"

namespace berm::testing {
namespace {

// What reaches the task where every paste is passed on as it came, and the pastes that were picked out.
std::pair<std::string, Strings> through_finder(const Strings& reads) {
    cli::PasteFinder finder;
    std::string passed;
    Strings pastes;
    for (const auto& keys : reads) {
        finder.feed(keys);
        while (const auto text = finder.next(passed)) passed += cli::as_paste(pastes.emplace_back(*text));
    }
    return {passed + finder.release(), pastes};
}

std::string page_with(const std::string& body, const std::string& policy = "AAAA") {
    return std::string(review::start_of_page) + policy + R"('; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">)" +
           body;
}

TEST(InertPage, HasOnlyWhatBermWrites) {
    EXPECT_TRUE(review::is_inert_page(page_with(R"(<details class="a b" open><a href="#f1">x &lt; y</a></details>)")));
    EXPECT_FALSE(review::is_inert_page(page_with("", "AAAA'; img-src *; script-src 'unsafe-inline")));
    for (const char* body :
         {R"(<meta http-equiv="refresh" content="0;url=//a.test">)", R"(<a href="//a.test">)", "<SCRIPT>",
          R"(<a class="x"href="//a.test">)", R"(<a class="x" ping="//a.test" href="#">)", "<!-- -->", "<a",
          R"(<style><a class="</style><img src=x>">)", R"(<a class=">" href="//a.test">)", "<a/href=x>"})
        EXPECT_FALSE(review::is_inert_page(page_with(body))) << body;
}

TEST(InertPage, NeverHidesATagInAnother) {
    for_all([] {
        const auto around = [] {
            return *text_from({"<a", "<style>", "</", " class=", "\"", "'", ">", "<", " ", "x"});
        };
        RC_ASSERT(!review::is_inert_page(page_with(around() + "<img>" + around())));
    });
}

TEST(PasteFinder, LosesNoKeyWhereverInputIsCut) {
    for_all([] {
        const auto keys = *text_from({"\033[200~", "\033[201~", "\033", "[", "20", "~", "/a", " ", "x", "\r"});
        const auto at = *rc::gen::inRange<std::size_t>(0, keys.size() + 1);
        RC_ASSERT(through_finder({keys.substr(0, at), keys.substr(at)}).first == keys);
    });
}

TEST(PasteFinder, PicksOnlyWholePastesThatBeginAsPaths) {
    EXPECT_EQ(through_finder({"a\033[20", "0~/x", "\033[2", "01~b"}).second, Strings{"/x"});
    EXPECT_EQ(through_finder({"/x\033[200~see \033[200~/x\033[2", "01~\033[200~/y\033[201~\033[200~/z"}).second,
              Strings{"/y"});
}

TEST(PasteFinder, HoldsBackNoKeyOfItsOwn) {
    for (const std::string key : {"\033", "\033[", "\033[A", "\033[2~", "/"}) {
        cli::PasteFinder finder;
        std::string passed;
        finder.feed(key);
        EXPECT_FALSE(finder.next(passed));
        EXPECT_EQ(passed, key);
    }
}

TEST(PastedPaths, ReadsEachSpellingOfAnyPath) {
    for_all([] {
        const auto path = "/" + *text_from({"a", " ", "'", "\"", "\\", "$", "%20", "é", "/"}) + "z";
        std::string escaped;
        for (const char letter : path)
            escaped += contains(std::string_view(" '\"\\$"), letter) ? std::string{'\\', letter} : std::string{letter};
        for (const auto& spelling :
             {path, shell_words({path}), escaped, "file:///" + percent_encoded(path.substr(1))}) {
            const auto text = fmt::format("{0}\r{0} ", spelling);
            RC_ASSERT(cli::may_begin_paths(text));
            const bool is_read = std::ranges::any_of(cli::readings_of(text), [&](const auto& reading) {
                return reading.size() == 2 && reading[1].path == path && text.substr(reading[1].end) == " ";
            });
            RC_ASSERT(is_read);
        }
    });
}

TEST(PastedPaths, TakesNothingElseForPaths) {
    for (const char* text : {"", " ", "see /a", "/a\rand", "'/a", "file://far/a", "file:///a%00b", "a/b"})
        EXPECT_TRUE(cli::readings_of(text).empty()) << text;
}

// Sends the entries as a task that was taken over might, and returns the error.
std::string arrival_of(const Path& destination, const std::vector<protocol::TreeMessage>& messages) {
    return error_of(cli::Arrival::receive(destination, cli::Arrival::Replaces::any_file,
                                          [&](const transfer::Sink& sink) -> Result<> {
                                              for (const auto& message : messages) TRY(sink(message));
                                              return {};
                                          }));
}

TEST(Arrival, AHostileTreeWritesNothingOutsideAndDestroysNothing) {
    using protocol::Done;
    using protocol::Put;
    const auto scratch = ScratchFolder::make_in(::testing::TempDir()).value();
    const auto out = scratch.path() / "out";
    ASSERT_TRUE(place_file(out / "folder/mine", "mine"));
    const Put top{"", Put::Kind::folder, 0755};
    EXPECT_EQ(arrival_of(out, {top, Put{"../../escaped"}, Done{}}), "a tree has a malformed entry");
    EXPECT_EQ(arrival_of(out, {top, Put{"early"}}), "the copy was cut short, so nothing was written");
    EXPECT_TRUE(mentions(arrival_of(out, {top, Put{"twin"}, Put{"twin"}, Done{}}), "takes twin and another name"));
    EXPECT_TRUE(mentions(arrival_of(out, {top, Put{"early"}, Put{"folder"}, Done{}}), "folder is in the way"));
    EXPECT_TRUE(mentions(arrival_of(out, {top, Put{"here", Put::Kind::link, 0, 0, "."},
                                          Put{"here/up", Put::Kind::link, 0, 0, ".."}, Done{}}),
                         "cannot open"));
    EXPECT_EQ(arrival_of(out, {top, Put{"folder", Put::Kind::removed}, Put{"new", Put::Kind::file, 06755}, Done{}}),
              "(no error)");
    EXPECT_EQ(names_in(scratch.path()), Strings{"out"});
    EXPECT_EQ(names_in(out), (Strings{"folder", "new"}));
    EXPECT_EQ(contents_of(out / "folder/mine"), "mine");
    EXPECT_EQ(status_of(out / "new")->st_mode & 07000, 0);
}

TEST(Arrival, KeepsOnlyLinksThatStayInTheTree) {
    for (const char* target : {"x", "../x", "./../x/y", ".."})
        EXPECT_TRUE(cli::stays_in_tree("a/link", target)) << target;
    for (const char* target : {"", "/x", "../..", "x/..", "../a/../../x"})
        EXPECT_FALSE(cli::stays_in_tree("a/link", target)) << target;
}

}  // namespace
}  // namespace berm::testing
