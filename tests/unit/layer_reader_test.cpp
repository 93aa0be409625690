#include "boundary/import/layer_reader.hpp"

#include "base/tree.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

using namespace protocol;

// An exporter that has been taken over, and has its answers ready before it is asked.
struct LyingExporter {
    std::pair<Fd, Fd> ends = make_socket_pair().value();
    ExportLink host{std::move(ends.first)};
    ExportLink::Peer guest{std::move(ends.second)};
    ScratchFolder scratch = ScratchFolder::make_in(::testing::TempDir()).value();

    void answer(const std::vector<FromCollector>& messages) const {
        for (const auto& message : messages) guest.send(message);
    }
};

TEST(LayerReader, TakesOnlyNamesThatStayInTheirFolder) {
    for_all([] {
        const auto name = *rc::gen::scale(0.04, text_from({".", "/", "a", std::string(1, '\0')}));
        LyingExporter exporter;
        exporter.answer({Entries{{{name, EntryKind::file}}}, Done{}});
        const auto listed = LayerReader(exporter.host).list_files("top", 1);
        const bool plain =
            !name.empty() && name != "." && name != ".." && name.find_first_not_of(".a") == std::string::npos;
        const auto outcome = listed ? listed->at(0).path.str() : listed.error().message;
        RC_ASSERT(outcome == (plain ? "top/" + name : "the export named a malformed entry"));
    });
}

TEST(LayerReader, WritesNothingThroughALinkThatItWasSent) {
    LyingExporter exporter;
    const auto outside = exporter.scratch.path() / "outside";
    const auto inside = exporter.scratch.path() / "inside";
    ASSERT_TRUE(make_folders(outside));
    exporter.answer({Content{outside.str()}, Done{}, Content{"planted"}, Done{}});
    const auto fetched =
        LayerReader(exporter.host).fetch({{"door", EntryKind::link}, {"door/file", EntryKind::file, 7}}, {}, inside);
    EXPECT_EQ(error_of(fetched), "cannot open door: Too many levels of symbolic links");
    EXPECT_TRUE(names_in(outside).empty());

    ASSERT_TRUE(write_file(inside / "door/file", "the control: a plain write goes through"));
    EXPECT_EQ(names_in(outside), Strings{"file"});
}

TEST(LayerReader, AsksForNoFilePastItsLimits) {
    LyingExporter exporter;
    exporter.answer({Content{"small"}, Done{}});
    LayerReader reader(exporter.host, {.one_file = {100}, .all_files = {104}});
    const auto missed = reader.fetch(
        {{"huge", EntryKind::file, 101}, {"small", EntryKind::file, 5}, {"too-much", EntryKind::file, 100}}, {},
        exporter.scratch.path());
    EXPECT_EQ(names_of(missed.value()), (Strings{"huge", "too-much"}));
    EXPECT_EQ(contents_of(exporter.scratch.path() / "small"), "small");
}

TEST(LayerReader, CountsGrowthAgainstItsLimits) {
    LyingExporter exporter;
    exporter.answer({Content{"grown"}, Done{}, Content{"grown"}, Done{}});
    LayerReader reader(exporter.host, {.all_files = {9}});
    const auto fetched = reader.fetch({{"a", EntryKind::file}, {"b", EntryKind::file}}, {}, exporter.scratch.path());
    EXPECT_EQ(error_of(fetched), "a file grew past its listed size while it was read");
    EXPECT_EQ(contents_of(exporter.scratch.path() / "a"), "grown");
    EXPECT_EQ(contents_of(exporter.scratch.path() / "b"), "");
}

TEST(LayerReader, GivesUpAFolderPastTheLimitOnEntries) {
    LyingExporter exporter;
    exporter.answer({Entries{{{"a"}, {"b"}, {"c"}}}, Done{}});
    EXPECT_FALSE(LayerReader(exporter.host, {.entries = 2}).list({"top"}).value().at(0));
}

}  // namespace
}  // namespace berm::testing
