#include <fcntl.h>

#include "base/tree.hpp"
#include "helpers/docker/builds/archive.hpp"
#include "helpers/docker/task_images.hpp"
#include "helpers/dockerfile/syntax.hpp"
#include "helpers/guest/containers/shared_folder.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

TEST(DockerfileWords, AreFilledInAsDockerDoes) {
    const BuildVariables variables{{"A", "a b"}, {"EMPTY", ""}};
    for (const auto& [word, meant] : std::map<std::string, std::string>{{"$A/${A}x$B", "a b/a bx"},
                                                                        {R"('$A'"$A\"\n"\$A)", R"($Aa b"\n$A)"},
                                                                        {"${EMPTY:-x}${EMPTY-y}${B-${A}}", "xa b"},
                                                                        {"${A:+x}${EMPTY:+y}${EMPTY+z}$", "xz$"}})
        EXPECT_EQ(expand_word(word, variables).value(), meant);
    for (const char* bad : {"'", "\"", "${A", "${A:-", "${A#x}", "${B:?}"})
        EXPECT_FALSE(expand_word(bad, variables)) << bad;
}

TEST(DockerfileWords, InQuotesComeBackAsTheyWere) {
    for_all([] {
        const auto any_word = rc::gen::scale(0.1, text_from({"a", " ", "$A", "\\", "\"", "#", "<<E", "\t", "${"}));
        const Strings words{*any_word, *any_word};
        const auto text =
            fmt::format("\xef\xbb\xbf copy --from=x '{}' \\ \r\n# note\r\n\r\n '{}'\r\n", words[0], words[1]);
        const auto instructions = parse_dockerfile(text).value();
        RC_ASSERT(instructions.size() == 1U && instructions[0].keyword == "COPY" &&
                  instructions[0].flag("from") == "x");
        auto read = quoted_words(instructions[0].rest);
        for (auto& word : read) word = expand_word(word, {{"A", "1"}}).value();
        RC_ASSERT(read == words);
    });
}

TEST(BuildArchive, ReadsWhatWasWrittenAndNoLinkLeadsOut) {
    for_all([] {
        const auto any_path = rc::gen::scale(0.08, text_from({"a", "/", "..", ".", std::string(60, 'b')}));
        const Path path = "top/" + *any_path;
        const auto content = *rc::gen::arbitrary<std::string>();
        const auto target = *any_path + "x";
        const auto archive =
            docker::Archive::of(tar_header({"link", S_IFLNK, 0, 0, 0, target}) +
                                tar_header({path / "file", S_IFREG | 0640, 3'000'000'000, 7, 99, "", content}) +
                                content + tar_padding(content.size()))
                .value();
        const auto* file = archive.find(path / "file");
        RC_ASSERT(file != nullptr);
        RC_ASSERT(file->content == content && file->user == 3'000'000'000 && file->mode == (S_IFREG | 0640U));
        RC_ASSERT(archive.find("link") == nullptr);
        for (const auto& entry : archive.beneath({})) {
            RC_ASSERT(!entry.path.is_absolute() && !contains(split(entry.path.str(), '/'), ".."));
            RC_ASSERT(entry.path != "link" || entry.link_target == target);
        }
    });
}

TEST(BuiltImage, GivesAContainerItsSettingsAsTheEngineWould) {
    const docker::Image image{
        *parse_json(R"({"Config": {"Entrypoint": ["e"], "Cmd": ["c"], "Env": ["A=1", "B=1"], "User": "u"}})"), "",
        true};
    const auto run = [&](const char* request) {
        const auto body = image.completed(*parse_json(request));
        return join(strings_of(body.at("Entrypoint")), " ") + '|' + join(strings_of(body.at("Cmd")), " ") + '|' +
               join(strings_of(body.at("Env")), " ") + '|' + text_at(body, "/User");
    };
    EXPECT_EQ(run("{}"), "e|c|A=1 B=1|u");
    EXPECT_EQ(run(R"({"Cmd": ["x"], "Env": ["B=2"], "User": "0"})"), "e|x|B=2 A=1|0");
    EXPECT_EQ(run(R"({"Entrypoint": ["x"]})"), "x||A=1 B=1|u");
    EXPECT_EQ(run(R"({"Entrypoint": [""], "Cmd": ["x", "y"]})"), "x|y|A=1 B=1|u");
}

std::map<Path, std::string> files_beneath(const Path& top, const Path& place = {}) {
    std::map<Path, std::string> found;
    for (const auto& name : names_in(top / place)) {
        const auto path = place / name;
        found[path] = is_real_folder(top / path) ? "/" : read_link(top / path).value_or(contents_of(top / path));
        if (is_real_folder(top / path)) found.merge(files_beneath(top, path));
    }
    return found;
}

TEST(SharedFolder, BothSidesEndAlikeAndTheTasksLastWriteStays) {
    for_all([] {
        const auto scratch = ScratchFolder::make_in("/tmp").value();
        const std::array tops{scratch.path() / "sandbox", scratch.path() / "copy"};
        for (const auto& top : tops) RC_ASSERT(make_folders(top).has_value());
        guest::SharedFolder sandbox(tops[0], guest::Side::sandbox);
        guest::SharedFolder copy(tops[1], guest::Side::copy);
        const auto pass = [](guest::SharedFolder& from, guest::SharedFolder& to) {
            RC_ASSERT(from.send_changes([&](const protocol::SharedFile& change) -> Result<> {
                              best_effort(to.take_change(change));
                              return {};
                          })
                          .has_value());
        };
        for (std::size_t step = 1; step <= 12; ++step) {
            const auto side = *rc::gen::inRange<std::size_t>(0, 2);
            const auto path = tops.at(side) / *rc::gen::element<std::string>("a", "a/b", "a/b/c", "d");
            const auto act = *rc::gen::inRange(0, 4);
            if (act != 0) best_effort(remove_tree(path));
            if (act == 1) best_effort(make_folders(path));
            const std::string content(step, 'x');
            const bool is_written = (act == 0 || act == 2) && place_file(path, content);
            // Each file is old enough to be sent without a wait.
            if (is_written) set_modified(open_file(path.parent(), O_PATH).value(), path.name(), 1);
            if (*rc::gen::arbitrary<bool>()) continue;
            if (*rc::gen::arbitrary<bool>()) pass(sandbox, copy);
            pass(copy, sandbox);
            RC_ASSERT(side != 0 || !is_written || contents_of(path) == content);
        }
        for (int round = 0; round < 2; ++round) {
            pass(sandbox, copy);
            pass(copy, sandbox);
        }
        RC_ASSERT(files_beneath(tops[0]) == files_beneath(tops[1]));
    });
}

}  // namespace
}  // namespace berm::testing
