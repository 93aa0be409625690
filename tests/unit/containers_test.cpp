#include "base/image_name.hpp"
#include "engine/claim.hpp"
#include "helpers/docker/bodies.hpp"
#include "helpers/docker/fields.hpp"
#include "helpers/docker/port_tunnel.hpp"
#include "helpers/docker/routes.hpp"
#include "helpers/docker/upload.hpp"
#include "helpers/inspect/devcontainer.hpp"
#include "helpers/inspect/manifest.hpp"
#include "images/registry.hpp"
#include "property.hpp"
#include "settings/devcontainer.hpp"

namespace berm::testing {
namespace {

using boost::json::object;

// A value made of these keys and texts, at most this deep.
Json document_from(const Strings& keys, const Strings& texts, int depth) {
    const auto kind = *rc::gen::inRange(0, depth == 0 ? 4 : 8);
    if (kind == 0) return *rc::gen::arbitrary<bool>();
    if (kind == 1) return *rc::gen::inRange(-2, 70000);
    if (kind < 4) return to_json(*rc::gen::elementOf(texts));
    boost::json::array items;
    object fields;
    for (int left = *rc::gen::inRange(0, 4); left > 0; --left) {
        items.push_back(document_from(keys, texts, depth - 1));
        fields[*rc::gen::elementOf(keys)] = items.back();
    }
    return kind < 6 ? Json(items) : Json(fields);
}

Strings words_of(std::string_view text) {
    const auto words = split(text, ' ');
    return {words.begin(), words.end()};
}

TEST(ImageName, IsReadAsAnEngineReadsIt) {
    EXPECT_EQ(ImageName::parse("debian")->str(), "docker.io/library/debian:latest");
    EXPECT_EQ(ImageName::parse("GHCR.io/a/b:V1")->str(), "ghcr.io/a/b:V1");
    EXPECT_EQ(ImageName::parse("localhost:5000/a")->server()->str(), "localhost:5000");
    for (const char* bad : {"", "-a", "A", "a//b", "a/../b", "a:", "a@sha256:1", "a b"})
        EXPECT_FALSE(ImageName::parse(bad)) << bad;
}

TEST(ImageName, InFullMeansTheSameAndIsNoOption) {
    for_all([] {
        const auto name = ImageName::parse(
            *rc::gen::scale(0.1, text_from({"a", "b.c", "/", ":", "5000", "-", ".", "@", "localhost", "_"})));
        if (!name) return;
        RC_ASSERT(!name->str().starts_with('-'));
        RC_ASSERT(ImageName::parse(name->str())->str() == name->str());
    });
}

TEST(Registry, OfAStrangersImageIsNotOnAPrivateNetwork) {
    for (const char* text : {"10.0.0.1", "192.168.1.1", "169.254.169.254", "fd00::1", "::ffff:10.0.0.1"})
        EXPECT_FALSE(images::may_serve_strangers_image(IpAddress::parse(text).value())) << text;
    for (const char* text : {"203.0.113.10", "127.0.0.1"})
        EXPECT_TRUE(images::may_serve_strangers_image(IpAddress::parse(text).value())) << text;
}

TEST(Runtime, HasAKernelOfItsOwnOnlyIfItIsKnownTo) {
    for (const char* name : {"", "runc", "io.containerd.runc.v2", "nvidia", "sysbox-runc", "katana"})
        EXPECT_TRUE(engine::shares_host_kernel(name)) << name;
    for (const char* name : {"runsc", "runsc-kvm", "io.containerd.kata.v2", "kata-qemu"})
        EXPECT_FALSE(engine::shares_host_kernel(name)) << name;
}

TEST(ImageManifest, NamesOnlyBlobsOfItsOwnLayout) {
    const Strings texts{"sha256:" + std::string(64, 'a'), "sha256:../../x", "linux", "1"};
    for_all([&] {
        const auto any = [&] {
            return document_from(words_of("manifests layers config digest size urls platform os"), texts, 2);
        };
        const auto blob = [&] { return object{{"digest", *rc::gen::elementOf(texts)}, {"size", any()}}; };
        const auto text =
            json_line(object{{"config", blob()}, {"layers", boost::json::array{blob()}}, {"manifests", any()}});
        const auto manifest =
            inspect::find_manifest(text, "", [&](const Blob& /*blob*/) -> Result<std::string> { return text; });
        if (!manifest) return;
        for (const auto& one : {manifest->config, manifest->layers.front()})
            RC_ASSERT(one.path.str() == "blobs/sha256/" + std::string(64, 'a'));
    });
}

TEST(Devcontainer, NeverTakesAnythingOfTheHosts) {
    const auto keys = words_of(
        "image build dockerfile context args containerEnv remoteEnv postCreateCommand forwardPorts runArgs mounts A");
    const Strings texts{
        "a", "../..", "/etc", "${localEnv:PATH}", "${env:PATH:x}", "${", "${localWorkspaceFolder}/../x", "--privileged",
        "80"};
    for_all([&] {
        object whole;
        for (int left = *rc::gen::inRange(0, 4); left > 0; --left)
            whole[*rc::gen::elementOf(keys)] = document_from(keys, texts, 2);
        const auto read = parse_devcontainer(json_line(whole), ".devcontainer/devcontainer.json", "/project");
        if (!read) return;
        const auto taken = read->image + setup_of(*read) + join(read->environment, " ");
        RC_ASSERT(taken.find("/usr/bin") == std::string::npos && taken.find("localEnv") == std::string::npos);
        if (const auto& build = read->build)
            RC_ASSERT(Path("/project").contains(build->context) && !build->dockerfile.str().starts_with(".."));
    });
}

TEST(DockerRoutes, TheEngineGetsOnlyAListedPathAndListedNames) {
    for_all([] {
        const auto start =
            *rc::gen::element<std::string>("/containers/", "/v1.41/containers/", "/exec/", "/volumes/", "/");
        const auto noise = rc::gen::scale(
            0.05, text_from({"a", "/", "..", "%2F", "%0d%0a", "&", "=", "?", "tail=", "path=", "link=1", "+", "#"}));
        const auto end = *rc::gen::element<std::string>("/logs?", "/archive?", "/json?", "?");
        const auto call = docker::Call::parse("GET", start + *noise + end + *noise);
        if (!call) return;
        const auto target = call->target("id");
        RC_ASSERT(target.find_first_of(" \r\n#") == std::string::npos && !call->query.contains("link"));
        const auto again = docker::Call::parse("GET", target);
        RC_ASSERT(again.has_value());
        RC_ASSERT(again->pattern == call->pattern && again->query == call->query);
    });
}

Result<docker::ContainerWish> screened(object host) {
    static const protocol::SetUpDocker settings{.owner = "own", .memory = 1000, .pids = 10};
    return docker::screen_container(
        object{{"Image", "a"}, {"Labels", object{{"berm.owner", "other"}}}, {"HostConfig", std::move(host)}},
        {settings, false, [](const std::string& /*image*/) -> Result<Json> { return Json(object{{"Id", "i"}}); },
         [](const std::string& /*name*/) -> Result<std::string> { return fail("not the task's"); }});
}

TEST(DockerBodies, WhateverPassesStaysWithinTheTask) {
    const auto keys = words_of(
        "Binds Mounts Type Source Target Tmpfs NetworkMode Privileged pidmode Memory PidsLimit SecurityOpt "
        "PortBindings 80/tcp /a");
    const auto texts =
        words_of("/:/a v:/a v:/a:ro,rshared ../v:/a v:/proc host container:x volume bind tmpfs /a v dev");
    const auto written = words_of(
        "Binds Tmpfs NetworkMode ExtraHosts CgroupnsMode Dns DnsSearch CapDrop SecurityOpt IpcMode LogConfig Memory "
        "MemorySwap OomScoreAdj "
        "PidsLimit ShmSize");
    for_all([&] {
        object asked;
        for (int left = *rc::gen::inRange(0, 3); left > 0; --left)
            asked[*rc::gen::elementOf(keys)] = document_from(keys, texts, 2);
        const auto wish = screened(asked);
        if (!wish) return;
        const Json body = wish->body;
        for (const auto& field : object_at(body, "/HostConfig")) RC_ASSERT(contains(written, std::string(field.key())));
        for (const auto& bind : array_at(body, "/HostConfig/Binds")) RC_ASSERT(text_of(bind).starts_with("own-"));
        RC_ASSERT(text_at(body, "/HostConfig/NetworkMode") == "none" && text_at(body, "/Labels/berm.owner") == "own");
        RC_ASSERT(number_at(body, "/HostConfig/Memory") > 0 && number_at(body, "/HostConfig/Memory") <= 1000);
        RC_ASSERT(docker::is_blank(asked["Privileged"]) && docker::is_blank(asked["pidmode"]));
    });
    EXPECT_EQ(text_at(screened({{"Binds", to_json(Strings{"v:/a:ro,rshared"})}})->body, "/HostConfig/Binds/0"),
              "own-v:/a:ro");
}

std::string tar_entry(char type, std::size_t stated, std::string content) {
    std::string header(512, 0);
    header.replace(124, 11, fmt::format("{:011o}", stated));
    header[156] = type;
    content.resize((content.size() + 511) / 512 * 512);
    return header + content;
}

TEST(UploadScreen, PassesWholeEntriesUpToTheFirstThatCouldBeADevice) {
    const auto device = tar_entry('3', 0, "");
    const Strings harmless{tar_entry('0', 512, device), tar_entry('0', 3, "abc"), tar_entry('5', 0, ""),
                           tar_entry('x', 10, "10 path=a\n")};
    const Strings harmful{device,
                          tar_entry('4', 0, ""),
                          tar_entry('5', 512, device),
                          tar_entry(0, 512, device),
                          tar_entry('S', 0, ""),
                          tar_entry('x', 10, "10 size=0\n") + harmless.front()};
    for_all([&] {
        const auto start = *rc::gen::scale(0.1, text_from(harmless));
        const auto end = *rc::gen::arbitrary<bool>() ? *rc::gen::elementOf(harmful) : "";
        const auto archive = start + end;
        std::string passed;
        docker::UploadScreen screen([&](std::string_view piece) -> Result<> {
            passed += piece;
            return {};
        });
        bool is_taken = true;
        const auto step = *rc::gen::inRange<std::size_t>(1, 2000);
        for (std::size_t at = 0; is_taken && at < archive.size(); at += step)
            is_taken = screen.feed(archive.substr(at, step)).has_value();
        RC_ASSERT(is_taken == end.empty() && passed.starts_with(start));
        RC_ASSERT(passed.size() <= start.size() + (end.size() > 1024 ? 512 : 0));
    });
}

TEST(OutputFrames, GiveStandardOutputHoweverTheyAreCut) {
    for_all([](const std::vector<std::pair<bool, std::string>>& pieces) {
        std::string stream;
        std::string wanted;
        for (const auto& [is_output, text] : pieces) {
            stream += std::string{is_output ? '\1' : '\2',       0, 0, 0, 0, 0, static_cast<char>(text.size() >> 8U),
                                  static_cast<char>(text.size())} +
                      text;
            if (is_output) wanted += text;
        }
        docker::OutputFrames frames;
        std::string output;
        const auto step = *rc::gen::inRange<std::size_t>(1, 20);
        for (std::size_t at = 0; at < stream.size(); at += step) output += frames.feed(stream.substr(at, step));
        RC_ASSERT(output == wanted);
    });
}

}  // namespace
}  // namespace berm::testing
