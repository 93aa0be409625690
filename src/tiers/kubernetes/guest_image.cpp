// `berm kubernetes image`: writes the image that pods start from.

#include <unistd.h>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/image_name.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/tar.hpp"
#include "protocol/pod_messages.hpp"
#include "tiers/kubernetes/kubernetes.hpp"

namespace berm::kubernetes {
namespace {

constexpr OptionSpec output_option{"output", Takes::path, "FILE", "The OCI archive to write (default: berm-guest.tar)"};
constexpr OptionSpec tag_option{"tag", Takes::value, "IMAGE", "The image's name"};

// An OCI archive of an image that has nothing but the guest.
Result<std::string> guest_image(const std::string& name) {
    using boost::json::array;
    using boost::json::object;
    std::vector<PlannedFile> files{{"oci-layout", R"({"imageLayoutVersion":"1.0.0"})"},
                                   {"blobs", "", S_IFDIR | 0755},
                                   {"blobs/sha256", "", S_IFDIR | 0755}};
    const auto store = [&](const char* kind, std::string content) -> Result<object> {
        const auto digest = TRY(sha256_of(TRY(input_of(content))));
        object blob{{"mediaType", fmt::format("application/vnd.oci.image.{}", kind)},
                    {"digest", "sha256:" + digest},
                    {"size", content.size()}};
        files.push_back({"blobs/sha256/" + digest, std::move(content)});
        return blob;
    };
    const auto guest = TRY(read_file(TRY(find_own_program("berm-guest"))));
    auto layer = TRY(store("layer.v1.tar", tar_of({{Path(protocol::guest_in_image).name(), guest, 0755}})));
    const object settings{{"architecture", this_architecture()},
                          {"os", "linux"},
                          {"config", object{}},
                          {"rootfs", object{{"type", "layers"}, {"diff_ids", array(1, layer["digest"])}}}};
    const object manifest{{"schemaVersion", 2},
                          {"mediaType", "application/vnd.oci.image.manifest.v1+json"},
                          {"config", TRY(store("config.v1+json", json_line(settings)))},
                          {"layers", array(1, layer)}};
    auto entry = TRY(store("manifest.v1+json", json_line(manifest)));
    entry["annotations"] = object{{"io.containerd.image.name", name}, {"org.opencontainers.image.ref.name", name}};
    files.push_back({"index.json", json_line(object{{"schemaVersion", 2}, {"manifests", array(1, entry)}})});
    // skopeo restores the archive's owners, which only root could do for another user's files.
    return tar_of(files, {geteuid(), getegid()});
}

Result<int> write_guest_image(const Arguments& arguments) {
    if (arguments.operand != "image")
        return fail("`berm kubernetes` has no '{}'. Usage: berm kubernetes image [OPTIONS]", arguments.operand);
    const auto name =
        arguments.options.last(tag_option).value_or(fmt::format("localhost/berm-guest:{}", release_version));
    if (const auto parsed = ImageName::parse(name); !parsed) return fail("--tag: {}", parsed.error().message);
    const auto file = arguments.options.last(output_option).value_or("berm-guest.tar");
    TRY(write_file(file, TRY(guest_image(name))));
    say(fmt::format("wrote {}. Put it where the cluster can pull it, and name that with --guest-image. For example: {}",
                    file,
                    shell_words({"skopeo", "copy", "oci-archive:" + file,
                                 "docker://" + (arguments.options.has(tag_option) ? name : "REGISTRY/berm-guest")})));
    return 0;
}

}  // namespace

Command image_command() {
    return {.name = "kubernetes",
            .summary = "`kubernetes image` writes the image that berm's pods start from",
            .run = write_guest_image,
            .options = {output_option, tag_option},
            .operand = "image",
            .has_project = false};
}

}  // namespace berm::kubernetes
