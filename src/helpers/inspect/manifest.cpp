#include "helpers/inspect/manifest.hpp"

#include "base/image_name.hpp"
#include "base/json.hpp"

namespace berm::inspect {
namespace {

constexpr std::size_t most_layers = 256;
constexpr int most_nested_lists = 4;

// A document that names no platform fits.
bool fits_this_machine(const Json& platform) {
    const auto system = text_at(platform, "/os");
    const auto architecture = text_at(platform, "/architecture");
    return (system.empty() || system == "linux") && (architecture.empty() || architecture == this_architecture());
}

Result<Json> document_of(const std::string& text, std::string_view what) {
    if (auto parsed = parse_json(text)) return std::move(*parsed);
    return fail("its {} is not JSON", what);
}

Result<Blob> blob_of(const Json& descriptor) {
    const auto digest = text_at(descriptor, "/digest");
    if (!is_sha256(digest)) return fail("'{}' is not a SHA-256 digest", digest.substr(0, 100));
    return Blob{Path("blobs/sha256") / cut(digest, ':').second,
                {digest},
                static_cast<std::uint64_t>(std::max<std::int64_t>(number_at(descriptor, "/size"), 0))};
}

bool is_tagged(std::string_view name, const std::string& tag) {
    return name == tag || name.ends_with(":" + tag) || name.ends_with("/" + tag);
}

Failure no_single_image(const Strings& names, const std::string& tag) {
    if (!tag.empty())
        return fail("it has no image tagged {}{}", tag, names.empty() ? "" : ". It has " + some_of(names));
    return fail("it holds several images: {}. Name one, as in oci:PATH:TAG", some_of(names));
}

Result<Blob> choose_from(const boost::json::array& list, const std::string& tag) {
    Strings names;
    const Json* chosen = nullptr;
    for (const auto& entry : list) {
        const auto name = text_at(entry, "/annotations/org.opencontainers.image.ref.name");
        if (!name.empty() && !contains(names, name)) names.push_back(name);
        const bool is_meant = tag.empty() || is_tagged(name, tag) ||
                              is_tagged(text_at(entry, "/annotations/io.containerd.image.name"), tag);
        if (chosen == nullptr && is_meant && fits_this_machine(object_at(entry, "/platform"))) chosen = &entry;
    }
    if (tag.empty() ? names.size() > 1 : chosen == nullptr) return no_single_image(names, tag);
    if (chosen == nullptr) return fail("it has nothing for linux/{}", this_architecture());
    return blob_of(*chosen);
}

// The name of a saved file often is its digest.
Blob saved_blob(const Path& path) {
    return {path, {"sha256:" + std::string(cut(path.name().substr(path.name().find(':') + 1), '.').first)}};
}

}  // namespace

Result<ImageManifest> find_manifest(const std::string& text, const std::string& tag, const DocumentReader& read) {
    auto document = TRY(document_of(text, "index"));
    for (int depth = 0; depth < most_nested_lists && !array_at(document, "/manifests").empty(); ++depth)
        document = TRY(document_of(TRY(read(TRY(choose_from(array_at(document, "/manifests"), depth == 0 ? tag : "")))),
                                   "manifest"));
    const auto& layers = array_at(document, "/layers");
    if (layers.empty() || layers.size() > most_layers)
        return fail("its manifest has {} layers, and berm takes 1 to {}", layers.size(), most_layers);
    ImageManifest manifest{TRY(blob_of(object_at(document, "/config")))};
    for (const auto& layer : layers) {
        // The host would fetch the layer from wherever the image says.
        if (!array_at(layer, "/urls").empty()) return fail("it has a layer that lies outside its registry");
        manifest.layers.push_back(TRY(blob_of(layer)));
    }
    return manifest;
}

Result<ImageManifest> find_saved_manifest(const std::string& text, const std::string& tag, const DocumentReader& read) {
    const auto document = TRY(document_of(text, "manifest.json"));
    const auto& images = array_at(document, "");
    Strings names;
    const Json* chosen = tag.empty() && images.size() == 1 ? images.data() : nullptr;
    for (const auto& image : images) {
        for (const auto& name : array_at(image, "/RepoTags")) {
            if (is_tagged(names.emplace_back(text_at(name, "")), tag) && !tag.empty()) chosen = &image;
        }
    }
    if (images.empty()) return fail("its manifest.json lists no image");
    if (chosen == nullptr) return no_single_image(names, tag);
    ImageManifest manifest{saved_blob(text_at(*chosen, "/Config"))};
    const auto config = TRY(document_of(TRY(read(manifest.config)), "configuration"));
    const auto& layers = array_at(*chosen, "/Layers");
    const auto& digests = array_at(config, "/rootfs/diff_ids");
    if (layers.empty() || layers.size() > most_layers || layers.size() != digests.size())
        return fail("its manifest.json has {} layers, and its configuration {}", layers.size(), digests.size());
    for (std::size_t index = 0; index < layers.size(); ++index) {
        auto& layer = manifest.layers.emplace_back(saved_blob(text_at(layers[index], "")));
        // Only a packed layer differs from what the configuration says.
        if (layer.path.name().ends_with(".tar")) layer.digests.clear();
        layer.digests.insert(layer.digests.begin(), text_at(digests[index], ""));
    }
    return manifest;
}

Result<ImageConfig> parse_image_config(const std::string& config) {
    const auto document = TRY(document_of(config, "configuration"));
    if (!fits_this_machine(document)) {
        return fail("it is for {}/{}, and this machine is linux/{}", text_at(document, "/os").substr(0, 40),
                    text_at(document, "/architecture").substr(0, 40), this_architecture());
    }
    const Json& given = object_at(document, "/config");
    const auto list_at = [&](const char* pointer) {
        Strings list;
        for (const auto& item : array_at(given, pointer)) list.emplace_back(cut(text_at(item, ""), '\0').first);
        return list;
    };
    const auto duration_at = [&](const char* pointer) {
        const auto time = std::chrono::ceil<Duration>(std::chrono::nanoseconds(number_at(given, pointer)));
        return time > Duration{} ? std::optional(time) : std::nullopt;
    };
    ImageConfig found{.environment = list_at("/Env"),
                      .entry_point = list_at("/Entrypoint"),
                      .command = list_at("/Cmd"),
                      .user = text_at(given, "/User"),
                      .directory = text_at(given, "/WorkingDir"),
                      .health = {health_command(list_at("/Healthcheck/Test")), duration_at("/Healthcheck/Interval"),
                                 duration_at("/Healthcheck/Timeout"), duration_at("/Healthcheck/StartPeriod")},
                      .stop_signal = text_at(given, "/StopSignal"),
                      .devcontainer_metadata = text_at(given, "/Labels/devcontainer.metadata")};
    std::erase_if(found.environment, [](const std::string& entry) { return !contains(entry, '='); });
    if (const auto retries = number_at(given, "/Healthcheck/Retries"); retries > 0)
        found.health.retries = static_cast<std::uint32_t>(retries);
    for (const auto& exposed : object_at(given, "/ExposedPorts")) {
        const auto [number, protocol] = cut(exposed.key(), '/');
        if (const auto port = parse_port(number); port && protocol != "udp") found.ports.push_back(*port);
    }
    for (const auto& volume : object_at(given, "/Volumes")) found.volumes.emplace_back(volume.key());
    return found;
}

std::optional<Strings> health_command(const Strings& test) {
    if (test.empty()) return std::nullopt;
    const Strings rest(test.begin() + 1, test.end());
    if (test.front() == "CMD-SHELL") return Strings{"/bin/sh", "-c", join(rest, " ")};
    return test.front() == "CMD" ? rest : Strings{};
}

}  // namespace berm::inspect
