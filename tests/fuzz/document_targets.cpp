#include <elf.h>

#include "base/encoding.hpp"
#include "base/image_name.hpp"
#include "base/json.hpp"
#include "helpers/inspect/compose.hpp"
#include "helpers/inspect/devcontainer.hpp"
#include "helpers/inspect/dockerfile.hpp"
#include "helpers/inspect/manifest.hpp"
#include "settings/configuration.hpp"
#include "settings/env_file.hpp"
#include "target.hpp"
#include "tiers/vm/kernel_formats.hpp"
#include "toml/toml_file.hpp"
#include "toml/whole_toml.hpp"

namespace berm::fuzz {
namespace {

bool check_image_manifest(std::string_view input) {
    const auto parts = parts_of<3>(input);  // a tag, the first document, and each one that it names
    int reads = 0;
    const auto read = [&](const Blob& /*blob*/) -> Result<std::string> {
        require(++reads <= 5, "lists do not lead on for ever");
        return parts[2];
    };
    const auto manifest = inspect::find_manifest(parts[1], parts[0], read);
    if (manifest) {
        auto blobs = manifest->layers;
        blobs.push_back(manifest->config);
        for (const auto& blob : blobs) {
            require(blob.digests.size() == 1 && is_sha256(blob.digests[0]) &&
                        blob.path.str() == "blobs/sha256/" + blob.digests[0].substr(7),
                    "a blob lies in its own layout, under its digest");
        }
    }
    const auto saved = inspect::find_saved_manifest(parts[1], parts[0], read);
    for (const auto& layer : saved.value_or(ImageManifest{}).layers)
        require(!layer.digests.empty(), "a layer has a digest to be held to");
    for (const auto& entry : inspect::parse_image_config(parts[2]).value_or(ImageConfig{}).environment)
        require(contains(entry, '=') && !contains(entry, '\0'), "a variable has a value, and no NUL");
    return manifest || saved;
}

Strings image_manifest_seeds() {
    const auto blob = R"({"size":1,"urls":[],"digest":"sha256:)" + std::string(64, 'a') + "\"";
    return {of_parts({"v1",
                      R"({"manifests":[)" + blob +
                          R"(,"platform":{"os":"linux"},"annotations":{"org.opencontainers.image.ref.name":"a:v1"}}]})",
                      R"({"config":)" + blob + R"(},"layers":[)" + blob + "}]}"}),
            of_parts({"", R"([{"Config":"c.json","RepoTags":["a:v1"],"Layers":["l/layer.tar"]}])",
                      R"({"os":"linux","config":{"Env":["A=1"]},"rootfs":{"diff_ids":["sha256:b"]}})"})};
}

bool check_composition(std::string_view input) {
    const Path project = "/project";
    const auto read = parse_composition({std::string(input), project, "/copy", "app"});
    if (!read) return false;
    Strings started;
    for (const auto& service : read->services) {
        require(service.build || ImageName::parse(service.image), "an image is a name, and no file of the host's");
        require(!service.build || project.contains(service.build->context), "a build stays in the project");
        for (const auto& mount : service.mounts) {
            const Path source = mount.kind == ServiceMount::Kind::project ? mount.source : "";
            require(!source.is_absolute() && project.contains((project / source).normal()), "a mount is the project's");
        }
        for (const auto& dependency : service.dependencies)
            require(contains(started, dependency.service), "a service follows those that it waits for");
        require(!contains(join(service.environment, ""), '\0'), "no NUL cuts a variable short");
        started.push_back(service.name);
    }
    return true;
}

bool check_devcontainer(std::string_view input) {
    const Path project = "/project";
    const auto read = parse_devcontainer(input, ".devcontainer/devcontainer.json", project);
    if (!read) return false;
    require(read->image.empty() || ImageName::parse(read->image), "an image is a name, and no file of the host's");
    for (const auto& port : read->ports) require(parse_port(port).has_value(), "a port is a number");
    for (const auto& entry : read->environment)
        require(may_be_described(cut(entry, '=').first), "berm's own variables are not set");
    auto taken = setup_of(*read) + join(read->environment, "");
    if (const auto& build = read->build) {
        require(project.contains(build->context.normal()) && project.contains((project / build->dockerfile).normal()),
                "a build stays in the project");
        taken += build->context.str() + build->dockerfile.str() + build->target + join(build->arguments, "");
    }
    require(!contains(taken, '\0'), "no NUL cuts a path or a command short");
    return true;
}

bool check_feature(std::string_view input) {
    const auto label = parse_image_label(input, "/project");
    require(!label || (label->image.empty() && !label->build && label->features.empty() && label->ports.empty()),
            "a label has nothing fetched or published");
    const auto read = parse_feature(input, ".devcontainer/devcontainer.json", "/project");
    if (!read) return label.has_value();
    for (const auto& entry : read->defaults)
        require(is_variable_name(cut(entry, '=').first) && !contains(entry, '\0'), "an option is a variable");
    for (const auto& needed : read->depends_on)
        require(!needed.is_local() || !mentions(needed.id + "/", "/../"), "a local feature is in the project");
    require(parse_image_label(read->metadata, "/project").has_value(), "its entry for the label can be read");
    return true;
}

bool check_dockerfile(std::string_view input) {
    const auto reading = inspect::read_dockerfile(input, {"A=a.test/b"}, "");
    if (!reading) return false;
    for (const auto& base : reading->bases) require(ImageName::parse(base).has_value(), "a base is a name");
    for (const auto& source : reading->sources)
        require(!source.starts_with('/') && !mentions(source, ".."), "a source lies in the context");
    return true;
}

bool check_env_file(std::string_view input) {
    const auto entries = parse_env_file(input, "vars");
    if (!entries) {
        require(entries.error().message.starts_with("vars"), "an error names the file");
        return false;
    }
    std::string written;
    for (const auto& entry : *entries) {
        const auto [name, value] = cut(entry, '=');
        require(is_variable_name(name) && !contains(value, '\0'), "an entry is a variable");
        written.append("export ").append(name).append(contains(entry, '=') ? "=\"" : "");
        for (const char letter : value) {
            if (contains(std::string_view("\"\\\r"), letter)) written += '\\';
            written += letter == '\r' ? 'r' : letter;
        }
        written += contains(entry, '=') ? "\"\n" : "\n";
    }
    require(parse_env_file(written, "vars") == *entries, "quotes carry any value");
    return !entries->empty();
}

bool check_toml(std::string_view input) {
    const auto entries = parse_toml(input, "file");
    require(entries || !parse_whole_toml(input, "file"), "both readers refuse what is broken");
    if (!entries) return false;
    best_effort(parse_whole_toml(input, "file"));
    for (const auto& entry : *entries)
        require(entry.line >= 1 && entry.line <= 1 + std::ranges::count(input, '\n'), "a key is on a line of the file");
    const auto settings = parse_settings(std::string(input), "file", Author::user);
    require(settings || settings.error().message.starts_with("file:"), "an error names the file");
    for (const auto& given : settings.value_or(std::vector<SettingValue>{})) {
        // It is shown to people, without escapes.
        if (given.value.find_first_of("\"\\") != std::string::npos || inert(given.value) != given.value) continue;
        const auto again = parse_settings(given.str(), "file", Author::user);
        require(again && again->size() == 1 && again->front().spec == given.spec && again->front().value == given.value,
                "a given is shown as a file would have it");
    }
    return true;
}

bool check_json(std::string_view input) {
    require(text_of(parse_json(json_line(to_json(input))).value()) == input, "a JSON string carries any bytes");
    require(from_base64(to_base64(input)) == input && percent_decoded(percent_encoded(input)) == input,
            "base64 and URLs carry any bytes");
    require(from_base64(input).value_or("").size() <= input.size() && percent_decoded(input).size() <= input.size(),
            "decoding does not grow");
    const auto value = parse_edited_json(input);
    if (!value) {
        require(std::cmp_less_equal(line_of_json_error(input), 1 + std::ranges::count(input, '\n')),
                "an error is on a line of the file");
        return false;
    }
    const auto line = json_line(*value);
    require(line.find('\n') == line.size() - 1 && is_inert_but_for_line_ends(line), "JSON is one inert line");
    return true;
}

bool check_kernel(std::string_view input) {
    const auto payload = vm::payload_of_kernel(input);
    require(!payload || (payload->begin() >= input.begin() && payload->end() <= input.end()),
            "a payload is in its image");
    require(vm::is_elf(input) || !vm::is_dynamic_or_glibc(input), "only an ELF file has a loader");
    const auto version = vm::version_of_kernel(input);
    require(!version || (!contains(*version, '/') && !version->starts_with('.')), "a version is one file name");
    for (const auto& name : vm::modules_needed_by(input))
        require(!contains(name, '.') && !contains(name, '-'), "a module has the kernel's spelling");
    const auto lighter = vm::lightened_module(std::string(input));
    require(lighter.size() == input.size() || input.ends_with("~\n"), "nothing in a module moves");
    return payload || lighter != input;
}

Strings kernel_seeds() {
    using namespace std::string_literals;
    std::string image(0x250, '\0');
    image.replace(0x202, 4, "HdrS");
    image[0x248] = 0x50;
    image[0x24c] = 10;
    const struct {
        Elf64_Ehdr header{.e_ident = "\177ELF", .e_shoff = sizeof(Elf64_Ehdr), .e_shnum = 1};
        Elf64_Shdr names{.sh_flags = SHF_ALLOC, .sh_offset = sizeof(Elf64_Ehdr) + sizeof(Elf64_Shdr)};
    } module;
    return {image + "\3757zXZ\0size Linux version 6.1.0-1 "s,
            std::string(reinterpret_cast<const char*>(&module), sizeof module) +
                ".BTF\0depends=a-b,c\0~Module signature appended~\n"s};
}

}  // namespace

Targets document_targets() {
    return {
        {"image-manifest", check_image_manifest, image_manifest_seeds()},
        {"composition",
         check_composition,
         {R"({"services":{"app":{"build":{"context":"/copy/project","dockerfile":"a/../D","args":{"A":"$$1"}},)"
          R"("network_mode":"service:db","depends_on":{"db":{"condition":"service_healthy"}},"links":["db:pg"]},)"
          R"("db":{"image":"a:1","environment":{"A":"\u0041","B":null},"ports":[{"target":1,"published":"2-3"}],)"
          R"("volumes":[{"type":"bind","source":"/copy/project/a/..","target":"/a"},{"type":"volume","source":"v",)"
          R"("target":"/v"}],"healthcheck":{"test":["CMD","a"],"interval":"1m3s"},"secrets":[{"source":"s"}]},)"
          R"("b":{"image":"b","depends_on":{"db":{"required":false}}}},"secrets":{"s":{"file":"/copy/project/s"}}})"}},
        {"devcontainer",
         check_devcontainer,
         {R"({"image":"a:1", // c
"workspaceFolder":"/w","containerEnv":{"A":"${localEnv:B:c}/w\u0041","N":1},"remoteEnv":{"A":null},"forwardPorts":[80,"db:1"],})",
          R"({"build":{"dockerfile":"D","context":"${localWorkspaceFolder}/x/..","target":"t","args":{"A":true}},)"
          R"("runArgs":["-v","/:/"],"mounts":[{"type":"bind"}],"securityOpt":["x"],"privileged":true,)"
          R"("postCreateCommand":{"a":"make","b":["echo","${containerEnv:A:b}"]}})"}},
        {"feature",
         check_feature,
         {R"({"id":"a","options":{"3-d":{"default":1.5}},"containerEnv":{"PATH":"/a:${PATH}"},"privileged":true,)"
          R"("dependsOn":{"./b":{"v":["x",1]},"golang":"1","a.test/b/c:":{},"https://a.test/f.tgz":true},)"
          R"("installsAfter":["../c"],"mounts":["type=volume,target=/v"],"postStartCommand":["a","b"]})",
          R"([{"remoteUser":"a"},[{"remoteEnv":{"A":null},"onCreateCommand":"x"}]])"}},
        {"dockerfile",
         check_dockerfile,
         {"# escape=\\\nARG A B=${C:-\"1\"}\nFROM $A:${B} AS s\nRUN --mount=from=i,src=a <<-E \\\n#\n x\n\tE\n"
          "FROM s\nCOPY --from=0 a b\nADD [\"./c*\", \"d\"]\n"}},
        {"env-file",
         check_env_file,
         {"\xef\xbb\xbf# keys\r\nexport A = 1 # one\nB=\"a\\n\\\"b\nc\"\rC='x#y' # z\nD\n"}},
        {"toml",
         check_toml,
         {"[limits]\nmemory = \"8G\"\npids = 100\ncpus = 0.5\n[network]\nallow = [\"a.test\", '@npm']\n",
          "verify = \"\"\"\nmake \\u00e9\"\"\"\nrm = true\nhide = ['*.pem']\n[commands]\nnever = [\"git push\"]\n",
          "[[a.b]]\nc = { d = [1979-05-27T07:32:00Z, 0x1f, [true]], 'e f' = -inf } # g\n"}},
        {"json", check_json, {"\xef\xbb\xbf{\"a\": [1.5e3, null, \"\\u202e\\uf741%41\"], /* b */ \"c\": {},} // d"}},
        {"kernel", check_kernel, kernel_seeds()},
    };
}

}  // namespace berm::fuzz
