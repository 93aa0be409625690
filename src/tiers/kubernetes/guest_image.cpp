#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "tiers/kubernetes/kubernetes.hpp"
#include "tiers/kubernetes/pod_spec.hpp"
#include "workspace/digest.hpp"

namespace berm::kubernetes {
namespace {

constexpr std::size_t tar_block = 512;

// As ustar, with no times or owners, so that one guest always gives one image.
std::string archive_of(const std::vector<PlannedFile>& files) {
    std::string archive;
    for (const auto& file : files) {
        std::string header(tar_block, '\0');
        const auto set = [&](std::size_t at, const std::string& text) { header.replace(at, text.size(), text); };
        set(0, file.path.str());
        set(100, fmt::format("{:07o}", file.mode));
        for (const std::size_t owner : {108, 116}) set(owner, "0000000");
        set(124, fmt::format("{:011o}", file.content.size()));
        set(136, "00000000000");
        set(148, "        0");  // the checksum's place, and the kind
        set(257, "ustar");
        set(263, "00");
        unsigned sum = 0;
        for (const unsigned char byte : header) sum += byte;
        set(148, fmt::format("{:06o}", sum) + '\0');
        archive += header + file.content;
        archive.append((tar_block - (archive.size() % tar_block)) % tar_block, '\0');
    }
    return archive.append(2 * tar_block, '\0');
}

}  // namespace

Result<std::string> guest_image(const std::string& name) {
    using boost::json::array;
    using boost::json::object;
    std::vector<PlannedFile> files{{"oci-layout", R"({"imageLayoutVersion":"1.0.0"})"}};
    const auto store = [&](const char* kind, std::string content) -> Result<object> {
        const auto digest = TRY(sha256_of(TRY(input_of(content))));
        object blob{{"mediaType", fmt::format("application/vnd.oci.image.{}", kind)},
                    {"digest", "sha256:" + digest},
                    {"size", content.size()}};
        files.push_back({"blobs/sha256/" + digest, std::move(content)});
        return blob;
    };
    const auto guest = TRY(read_file(TRY(find_own_program("berm-guest"))));
    auto layer = TRY(store("layer.v1.tar", archive_of({{Path(protocol::guest_in_image).name(), guest, 0755}})));
    const object settings{{"architecture", own_architecture()},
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
    return archive_of(files);
}

}  // namespace berm::kubernetes
