#include <unistd.h>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/image_name.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/tar.hpp"
#include "protocol/pod_messages.hpp"
#include "tiers/kubernetes/kubernetes.hpp"

namespace berm::kubernetes {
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
    // skopeo unpacks it with its owners, which only root could do for another's files.
    return tar_of(files, {geteuid(), getegid()});
}

}  // namespace berm::kubernetes
