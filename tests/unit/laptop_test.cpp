#include <random>

#include "base/tree.hpp"
#include "laptop/git/hidden_history.hpp"
#include "laptop/git/note.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

// Any bytes but NUL, which no path, pattern or name can hold.
std::string any_text(std::mt19937& chance, std::string_view but = "") {
    std::string text(1 + (chance() % 6), 'a');
    for (auto& letter : text) {
        const auto byte = static_cast<char>(chance() % 2 == 0 ? " \n/#"[chance() % 4] : 1 + (chance() % 255));
        if (!contains(but, byte)) letter = byte;
    }
    return text;
}

struct TemporaryRepository {
    ScratchFolder scratch = ScratchFolder::make_in("/var/tmp").value();
    Repository repository = [this] {
        const auto top = scratch.path() / "project";
        EXPECT_TRUE(make_folders(top) && Git::find(top).value().run({"init", "--quiet"}));
        return Repository::at(top).value();
    }();
};

TEST(RigManifest, ItsChangesAndItsFileGiveItBack) {
    const auto scratch = ScratchFolder::make_in("/var/tmp").value();
    std::mt19937 chance(22);  // NOLINT(cert-msc*,bugprone-random-generator-seed): a failure must repeat
    remote::Manifest laptops;
    remote::Manifest rigs;
    for (int round = 0; round < 200; ++round) {
        for (int edit = 0; edit < 3; ++edit)
            laptops.set(std::to_string(chance() % 20), chance() % 3 == 0 ? "" : any_text(chance) + '\0');
        rigs.apply(laptops.changes_since(rigs));
        ASSERT_TRUE(rigs.save(scratch.path() / "manifest"));
        ASSERT_EQ(remote::Manifest::load(scratch.path() / "manifest").digest(), laptops.digest());
        ASSERT_TRUE(laptops.changes_since(rigs).empty());
    }
}

TEST(RigManifest, SeveralCallsMaySaveItAtOnce) {
    const auto scratch = ScratchFolder::make_in("/var/tmp").value();
    const auto file = scratch.path() / "manifest";
    std::list<Child> writers;
    for (const int size : {1, 5000, 20000}) {
        writers.push_back(Child::fork([&] {
                              remote::Manifest own;
                              own.set("value", std::string(size, 'x'));
                              for (int round = 0; round < 300; ++round) {
                                  if (!own.save(file) || remote::Manifest::load(file).empty()) return 1;
                              }
                              return 0;
                          }).value());
    }
    for (auto& writer : writers) EXPECT_EQ(writer.wait(), 0);
}

TEST(RigNote, OpensWholeOrNotAtAll) {
    const TemporaryRepository made;
    const Host host{.data = made.scratch.path() / "data"};
    std::mt19937 chance(22);  // NOLINT(cert-msc*,bugprone-random-generator-seed): a failure must repeat
    auto note = laptop::Note::open(host, "Me@Rig", made.repository).value();
    for (int round = 0; round < 20; ++round) {
        ASSERT_TRUE(note.change([&](laptop::Note& edited) -> Result<> {
            edited.hidden = {{any_text(chance, "\n"), any_text(chance, "\n")}, {any_text(chance, "\n")}};
            edited.with = {any_text(chance), any_text(chance)};
            return {};
        }));
        const auto opened = laptop::Note::open(host, "me@rig", made.repository).value();
        ASSERT_EQ(std::tie(opened.hidden, opened.with, opened.salt), std::tie(note.hidden, note.with, note.salt));
    }
    const auto text = contents_of(note.folder / "note");
    ASSERT_TRUE(write_file(note.folder / "note", text.substr(0, text.size() - 1)));
    EXPECT_FALSE(laptop::Note::open(host, "me@rig", made.repository));
}

TEST(HiddenHistory, ItsMemoGivesTheAnswerOfAWholeWalk) {
    const TemporaryRepository made;
    const auto& git = made.repository.git;
    const auto blob = git.run_for_id({"hash-object", "-w", "--stdin"}, "x").value();
    const auto tree_of_file = [&](const char* name) {
        return git.run_for_id({"mktree"}, fmt::format("100644 blob {}\t{}\n", blob, name)).value();
    };
    const std::array trees{tree_of_file("plain"), tree_of_file("hidden")};
    const auto authorship = fixed_authorship(git, {}).value();
    std::mt19937 chance(22);  // NOLINT(cert-msc*,bugprone-random-generator-seed): a failure must repeat
    std::vector<std::pair<ObjectId, bool>> commits;
    std::set<bool> answers;
    for (int count = 0; count < 40; ++count) {
        bool is_tainted = chance() % 8 == 0;
        NewCommit commit{trees.at(is_tainted ? 1 : 0), {}, std::to_string(count), authorship};
        for (auto parents = commits.empty() ? 0 : chance() % 3; parents > 0; --parents) {
            const auto& [parent, is_parent_tainted] = commits.at(chance() % commits.size());
            commit.merged.push_back(parent);
            is_tainted = is_tainted || is_parent_tainted;
        }
        commits.emplace_back(make_commit(made.repository, commit).value(), is_tainted);
        const auto& [asked, expected] = commits.at(chance() % commits.size());
        const auto found = laptop::with_hidden_history(
            git, {asked.str()}, [](const Path& path) { return path == "hidden"; }, made.scratch.path() / "memo");
        ASSERT_EQ(found.value().contains(asked.str()), expected) << count;
        answers.insert(expected);
    }
    EXPECT_EQ(answers.size(), 2U);
}

}  // namespace
}  // namespace berm::testing
