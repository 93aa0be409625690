#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <set>

#include "base/tree.hpp"
#include "property.hpp"
#include "tiers/kubernetes/pod_spec.hpp"
#include "tiers/kubernetes/pod_status.hpp"
#include "transfer/manifest.hpp"
#include "transfer/resumable_stream.hpp"
#include "transfer/unpacker.hpp"

namespace berm::testing {
namespace {

using protocol::Put;
using Contents = std::map<std::string, std::string>;

// Lays a folder over `seen` as an overlay would.
void lay_over(Contents& seen, const Path& top, const Path& folder = {}) {
    for (const auto& name : names_in(top / folder)) {
        const auto path = folder / name;
        const auto status = status_of(top / path).value_or(FileStatus{});
        const bool merges =
            S_ISDIR(status.st_mode) && getxattr((top / path).c_str(), "user.overlay.opaque", nullptr, 0) < 0;
        if (!merges) std::erase_if(seen, [&](const auto& entry) { return path.contains(entry.first); });
        if (is_whiteout(status)) continue;
        seen[path.str()] =
            S_ISDIR(status.st_mode) ? "folder" : read_link(top / path).value_or("file " + contents_of(top / path));
        if (S_ISDIR(status.st_mode)) lay_over(seen, top, path);
    }
}

void change_something(const Path& top) {
    auto path = top;
    for (auto depth = *rc::gen::inRange(0, 3); depth > 0; --depth) {
        path = path / *rc::gen::element("a", "a.b", "objects");
        if (!S_ISDIR(status_of(path).value_or(FileStatus{}).st_mode)) best_effort(remove_tree(path));
        best_effort(make_folders(path));
    }
    path = path / *rc::gen::element("a", "a.b", "objects");
    const auto act = *rc::gen::inRange(0, 4);
    best_effort(remove_tree(path));
    const auto text = std::to_string(*rc::gen::arbitrary<std::uint32_t>());
    if (act == 1) best_effort(write_file(path, text));
    if (act == 2) best_effort(symlink(text.c_str(), path.c_str()));
    if (act == 3) best_effort(make_folders(path));
}

TEST(Checkpoints, AddUpToWhatThePodHolds) {
    for_all([] {
        const auto scratch = ScratchFolder::make_in("/var/tmp").value();
        const auto project = scratch.path() / "pod/changes";
        const auto layer = scratch.path() / "host/changes";
        RC_ASSERT(make_folders(project) && make_folders(layer));
        for (int count = 0; count < 5; ++count) change_something(project);
        Contents start;
        lay_over(start, project);
        // A layer's files are older than any change.
        for (const auto& entry : start) set_modified(open_file(project, O_PATH).value(), entry.first, 0);

        const auto volume = open_file(project.parent(), O_RDONLY).value();
        const auto state = open_file(layer.parent(), O_RDONLY).value();
        auto stored = transfer::Manifest::of_start(volume, {"changes"}).value().str();
        for (int checkpoint = 0; checkpoint < 3; ++checkpoint) {
            for (int count = 0; count < 3; ++count) change_something(project);
            auto manifest = transfer::Manifest::parse(stored).value();
            transfer::Unpacker unpacker(state, {}, {"changes"});
            const auto sent = manifest.send_changes(volume, {{"changes"}, 1U << 20U},
                                                    [&](const auto& message) { return unpacker.take(message); });
            RC_ASSERT(error_of(sent) == "(no error)");
            stored = manifest.str();
            Contents in_pod;
            lay_over(in_pod, project);
            auto on_host = start;
            lay_over(on_host, layer);
            RC_ASSERT(on_host == in_pod);
        }
    });
}

TEST(Manifests, ThatAreDamagedAreRefusedOrReadBackAsTheyStand) {
    for_all([] {
        const auto text = *text_from({"0110", "1111", " ", "7", "a/b", std::string(1, '\0'), "-"});
        const auto again = transfer::Manifest::parse(text).value_or(transfer::Manifest()).str();
        RC_ASSERT(transfer::Manifest::parse(again).value().str() == again);
    });
}

TEST(Unpacker, WritesNothingOutsideItsFolder) {
    for_all([] {
        const auto scratch = ScratchFolder::make_in("/var/tmp").value();
        const auto outside = scratch.path() / "outside";
        RC_ASSERT(place_file(outside / "a", "kept") && make_folders(scratch.path() / "top"));
        const auto top = open_file(scratch.path() / "top", O_PATH).value();
        transfer::Unpacker unpacker(top, {}, {"a"});
        for (int count = 0; count < 8; ++count) {
            const auto path = *rc::gen::element<std::string>("a", "a/a", "a/a/a", "..", "../outside/a",
                                                             "a/../../outside", outside.str() + "/a", "");
            best_effort(
                unpacker.take(Put{path, static_cast<Put::Kind>(*rc::gen::inRange(0, 7)), 0777, 0, outside.str()}));
        }
        RC_ASSERT(names_in(scratch.path()) == (Strings{"outside", "top"}));
        RC_ASSERT(names_in(outside) == Strings{"a"});
        RC_ASSERT(contents_of(outside / "a") == "kept");
    });
}

TEST(ResumableStream, CarriesEveryByteOnceAcrossBreaks) {
    for_all([](const Strings& pieces) {
        Loop loop;
        auto near = make_socket_pair().value();
        auto far = make_socket_pair().value();
        transfer::ResumableStream sender(loop, std::move(near.second));
        transfer::ResumableStream receiver(loop, std::move(far.second));
        const auto connect = [&] {
            auto wire = make_socket_pair().value();
            sender.attach(std::move(wire.first));
            receiver.attach(std::move(wire.second));
        };
        for (const auto& piece : pieces) {
            RC_ASSERT(write_all(near.first.get(), piece));
            if (*rc::gen::arbitrary<bool>()) connect();
            for (auto turns = *rc::gen::inRange(0, 4); turns > 0; --turns) loop.turn_while([] { return true; }, {});
        }
        near.first.close();
        connect();
        loop.turn_while([&] { return !receiver.remote_has_ended(); }, std::chrono::seconds(60));
        RC_ASSERT(receiver.remote_has_ended());
        RC_ASSERT(read_all(far.first.get()).value() == join(pieces, ""));
    });
}

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
    return text.replace(text.find(old), old.size(), fresh);
}

TEST(Pods, ThatAWebhookOpenedUpAreRefused) {
    const auto asked = kubernetes::describe_pod({.image = Image{"debian"}, .runtime = "kata"}, Settings(),
                                                {.name = "p", .uid = 10'000});
    EXPECT_TRUE(kubernetes::check_admitted(
        asked, replaced(asked, R"("hostname":"berm")", R"("hostPID":false,"nodeName":"n")")));
    for (const auto& [old, fresh] :
         std::vector<std::pair<const char*, const char*>>{{R"("hostname":"berm")", R"("hostNetwork":true)"},
                                                          {R"("kata")", R"("runc")"},
                                                          {R"("privileged":false)", R"("privileged":true)"},
                                                          {R"("emptyDir":{})", R"("csi":{})"},
                                                          {R"("containers":[)", R"("containers":[{"name":"proxy"},)"},
                                                          {R"("workingDir":"/")", R"("env":[{"name":"TOKEN"}])"}})
        EXPECT_NE(error_of(kubernetes::check_admitted(asked, replaced(asked, old, fresh))).find("the cluster changed"),
                  std::string::npos)
            << fresh;
    EXPECT_FALSE(kubernetes::check_admitted(asked, "not JSON"));
}

TEST(Pods, ThatTheKubeletEndedGiveItsReason) {
    const auto evicted = kubernetes::PodStatus::parse(
        R"({"status": {"phase": "Failed", "reason": "Evicted", "message": "The node was low on memory. ",
        "containerStatuses": [{"name": "keeper", "state": {"running": {}}}]}})");
    EXPECT_EQ(evicted.reason, "Evicted: The node was low on memory.");
    EXPECT_FALSE(evicted.sidecar_runs);
    const auto killed = kubernetes::PodStatus::parse(R"({"status": {"phase": "Running", "containerStatuses": [
        {"name": "keeper", "state": {"running": {}}}, {"name": "task", "state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}]}})");
    EXPECT_EQ(killed.reason, "its container `task`: OOMKilled");
    EXPECT_TRUE(killed.sidecar_runs);
}

}  // namespace
}  // namespace berm::testing
