#include "helpers/review/page/page.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

using review::Page;
using review::Severity;
using review::page::Html;
using review::page::Patch;

void set_patch(Page& page, std::string_view text) {
    page.patch = Patch(page.findings);
    for (const auto line : split(text, '\n')) page.patch.add_line(line);
}

std::string patch_adding(const std::string& name, std::size_t lines, const std::string& text = "line ") {
    auto patch = fmt::format("diff --git a/{0} b/{0}\nnew file mode 100644\n@@ -0,0 +1,{1} @@\n", name, lines);
    for (std::size_t number = 1; number <= lines; ++number) patch += fmt::format("+{}{}\n", text, number);
    return patch;
}

bool shows(const std::string& html, std::string_view text) {
    return html.find(text) != std::string::npos;
}

// Every tag with its attributes, but for those that spell a character out.
std::string markup_of(std::string_view html) {
    std::string markup;
    for (auto start = html.find_first_of("<>"); start != std::string_view::npos; start = html.find_first_of("<>")) {
        const auto tag = html.substr(start, html.find('>', start) - start + 1);
        if (tag != "<mark>" && tag != "</mark>") markup += tag;
        html.remove_prefix(start + tag.size());
    }
    return markup;
}

Page page_full_of(const std::string& bytes) {
    const auto text = "x" + bytes + "x";
    // Only git makes the lines of a patch, and it quotes names.
    auto line = text;
    std::erase(line, '\n');
    std::string name;
    for (const char byte : text) name += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
    Page page{{.task = text,
               .command = text,
               .facts = {{text, text}},
               .verdict = {text, text, line + "\n" + line},
               .findings = {{text, Severity::ask, Path(text), text, 2}},
               .next = {{text, text}}}};
    page.timeline.add({text, text, text, text});
    set_patch(page, fmt::format("diff --git \"a/{0}o\" \"b/{0}\"\nold mode {1}\nnew mode {1}\nrename from \"{0}o\"\n"
                                "rename to \"{0}\"\n@@ -1,2 +1,2 @@ {1}\n-{1}\n {1}\n+{1}\n\\ {1}\n",
                                name, line));
    return page;
}

TEST(ReviewPage, NoBytesInAnyFieldChangeTheMarkup) {
    const auto expected = markup_of(render(page_full_of("")));
    ASSERT_TRUE(shows(expected, R"(<a href="#f0-2">)"));
    const auto pieces = text_from({"<",        ">",    "\"",    "'",
                                   "&",        "</",   "<!--",  "{}",
                                   "\n",       "\r",   "\033[", "m",
                                   "\xe2\x80", "\xae", "\x8b",  "\xf3\xa0\x81\x81",
                                   "\xff",     "\\",   " b/",   std::string(1, '\0')});
    for_all([&] {
        const auto html = render(page_full_of(*rc::gen::oneOf(pieces, rc::gen::arbitrary<std::string>())));
        RC_ASSERT(markup_of(html) == expected);
        auto one_line = html;
        std::erase(one_line, '\n');
        RC_ASSERT(inert(one_line) == one_line);
    });
}

TEST(ReviewPage, SpellsOutWhatCannotBeSeen) {
    EXPECT_EQ(Html::text("<a b=\"&'\">\tcaf\xc3\xa9").str(), "&lt;a b=&quot;&amp;&#39;&quot;&gt;\tcaf\xc3\xa9");
    EXPECT_EQ(Html::text("x\033\xffy\xe2\x80\x8b\xf3\xa0\x81\x81").str(),
              R"(x<mark>\x1b\xff</mark>y<mark>\u{200b}\u{e0041}</mark>)");
    EXPECT_EQ(Html::text("caf\xc3\xa9s", 4).str(), "caf<mark>… 3 more bytes</mark>");
}

TEST(ReviewPage, IsReadyOnlyWhenVerifiedAndNotHeldBack) {
    const auto headline = [](const std::string& verdict, Severity severity) {
        Page page{{.verdict = {verdict}, .findings = {{"kind", severity}}}};
        set_patch(page, patch_adding("a", 1));
        const auto html = render(page);
        return std::string(cut(std::string_view(html).substr(html.find("<h1>") + 4), '<').first);
    };
    EXPECT_EQ(headline("passed", Severity::note), "Ready to merge");
    EXPECT_EQ(headline("passed", Severity::ask), "Look before you merge");
    EXPECT_EQ(headline("passed", Severity::block), "Not ready to merge");
    EXPECT_EQ(headline("failed", Severity::note), "Not ready to merge");
    EXPECT_EQ(headline("unverified", Severity::note), "Read before you merge");
}

TEST(ReviewPage, NumbersLinesAndTakesNoContentForAHeader) {
    Page page;
    set_patch(page,
              "diff --git a/x b/y b/x b/y\n--- a/x b/y\n+++ b/x b/y\n@@ -7,2 +9,3 @@\n same\n--- a/z\n+++ b/z\n"
              "+diff --git a/z b/z\n");
    ASSERT_EQ(page.patch.files().size(), 1U);
    EXPECT_EQ(page.patch.files()[0].path.str(), "x b/y");
    const auto html = render(page);
    EXPECT_TRUE(shows(html, R"("same"><i>7</i><i>9</i><code>same<)"));
    EXPECT_TRUE(shows(html, R"("del"><i>8</i><i></i><code>-- a/z<)"));
    EXPECT_TRUE(shows(html, R"("add"><i></i><i>11</i><code>diff --git a/z b/z<)"));
}

TEST(ReviewPage, EmphasisesTheWordsThatChanged) {
    Page page;
    set_patch(page, "diff --git a/x b/x\n@@ -1 +1 @@\n-order(caf\xc3\xa9, 1)\n+order(caf\xc3\xa8, 1)\n");
    EXPECT_TRUE(shows(render(page), "order(<em>caf\xc3\xa8</em>, 1)"));
}

TEST(ReviewPage, CutsAHugeDiffButNotTheLineOfAFinding) {
    Page page{{.task = "t", .findings = {{"secret", Severity::block, "last", "a key", 4000}}}};
    auto patch = patch_adding("wide", 1, std::string(5000, 'x'));
    for (int number = 0; number < 500; ++number) patch += patch_adding(fmt::format("filler{}", number), 30);
    set_patch(page, patch + patch_adding("last", 5000));
    const auto html = render(page);
    EXPECT_LT(html.size(), 1'000'000U);
    EXPECT_LT(html.find(R"(id="f0-4000"><i></i><i>4000</i><code>line 4000<)"), html.find("filler0"));
    EXPECT_TRUE(shows(html, R"(href="#f0-4000")"));
    EXPECT_TRUE(shows(html, "502 files") && shows(html, "+20001"));
    EXPECT_TRUE(shows(html, "4001 more bytes"));
    EXPECT_TRUE(shows(html, "997 lines left out. See <code>berm diff t</code>"));
    EXPECT_TRUE(shows(html, "101 files left out. See <code>berm diff t</code>"));
}

TEST(ReviewPage, CutsALongLogButNotItsDenialsAndDecoys) {
    Page page{{.task = "t"}};
    for (int number = 0; number < 1000; ++number) {
        page.timeline.add({"", "network", fmt::format("host{}.test", number), "allow"});
        if (number == 500) page.timeline.add({"", "command", "git push", "deny"});
    }
    auto html = render(page);
    EXPECT_TRUE(shows(html, "host0.test") && shows(html, "git push") && shows(html, "host999.test"));
    EXPECT_FALSE(shows(html, "host500.test"));
    EXPECT_TRUE(shows(html, "Left out: 800 ordinary events. See <code>berm log t</code>"));

    for (int number = 0; number < 1000; ++number)
        page.timeline.add({"", number == 500 ? "decoy" : "network", "", "deny"});
    html = render(page);
    EXPECT_TRUE(shows(html, "<b>decoy deny</b>") && shows(html, "Left out: 800 denials"));
}

TEST(ReviewPage, KeepsTheRiskyFindingsAndTheEndOfTheOutput) {
    Page page{{.task = "t", .verdict = {"failed", "", "first" + std::string(100, '\n') + "\033[1;31mlast\033[m\r\n"}}};
    page.findings.assign(400, {"binary", Severity::note});
    page.findings.push_back({"secret", Severity::block});
    const auto html = render(page);
    EXPECT_LT(html.find("<b>secret</b>"), html.find("<b>binary</b>"));
    EXPECT_TRUE(shows(html, "101 findings left out. See <code>berm review t</code>"));
    EXPECT_TRUE(shows(html, "41 earlier lines") && shows(html, "\nlast\n</pre>"));
    EXPECT_FALSE(shows(html, "<pre>first"));
}

}  // namespace
}  // namespace berm::testing
