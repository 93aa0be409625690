#include "tiers/kubernetes/kubernetes.hpp"

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/image_name.hpp"

namespace berm::kubernetes {
namespace {

constexpr OptionSpec output_option{"output", Takes::path, "FILE", "The OCI archive to write (default: berm-guest.tar)"};
constexpr OptionSpec tag_option{"tag", Takes::value, "IMAGE", "The image's name"};

Result<int> write_guest_image(const Arguments& arguments) {
    if (arguments.operand != "image")
        return fail("`berm kubernetes` has no '{}'. Usage: berm kubernetes image [OPTIONS]", arguments.operand);
    const auto name =
        arguments.options.last(tag_option).value_or(fmt::format("localhost/berm-guest:{}", release_version()));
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
