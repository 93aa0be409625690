#include "helpers/docker/bodies.hpp"
#include "helpers/docker/builds/archive.hpp"
#include "helpers/docker/builds/image_settings.hpp"
#include "helpers/docker/filters.hpp"
#include "helpers/docker/port_tunnel.hpp"
#include "helpers/docker/routes.hpp"
#include "helpers/docker/upload.hpp"
#include "helpers/docker/views.hpp"
#include "target.hpp"

namespace berm::fuzz {
namespace {

bool check_docker_route(std::string_view input) {
    const auto [method, target] = cut(input, ' ');
    const auto call = docker::Call::parse(method, target);
    if (!call) return false;
    const auto sent = call->target(contains(call->pattern, '*') ? "id" : "");
    require(inert(sent) == sent && sent.find_first_of(" \t#") == std::string::npos, "a target is one word");
    const auto again = docker::Call::parse(method, sent);
    require(again && again->pattern == call->pattern && again->query == call->query, "the engine gets the same call");
    if (docker::check_name(call->object) || docker::check_image(call->object)) {
        require(shell_words({call->object}) == call->object && !contains(split(call->object, '/'), ".."),
                "a name leads to no other route");
    }
    return true;
}

void require_only_fields(const Json& object, std::string_view names) {
    for (const auto& field : object.as_object())
        require(contains(split(names, ' '), std::string_view(field.key())), "only listed fields reach the engine");
}

void require_place_in_container(std::string_view text) {
    const Path place = text;
    const auto holds_it = [&](const Path& folder) { return folder.contains(place); };
    require(place.is_absolute() && place == place.normal() && place != "/" && !contains(text, ',') &&
                std::ranges::none_of(std::array<Path, 3>{"/proc", "/sys", "/dev"}, holds_it),
            "a mount covers nothing of the kernel's");
}

// It reads the strings as the engine would, and not through berm's own helpers.
void require_confined(const Json& body) {
    const auto& host = body.at("HostConfig");
    require_only_fields(
        body,
        "User AttachStdin AttachStdout AttachStderr Tty Cmd WorkingDir Env Hostname Domainname OpenStdin "
        "StdinOnce Entrypoint StopSignal StopTimeout Healthcheck Labels Image Volumes HostConfig");
    require_only_fields(host,
                        "ReadonlyRootfs Init GroupAdd ConsoleSize NetworkMode ExtraHosts Dns DnsSearch Binds Tmpfs "
                        "CapDrop SecurityOpt IpcMode CgroupnsMode PidMode UTSMode LogConfig Memory MemorySwap "
                        "OomScoreAdj PidsLimit NanoCpus ShmSize");
    require(host.at("NetworkMode") == "none" || host.at("NetworkMode") == "container:mine", "there is no network");
    for (const char* limit : {"/Memory", "/PidsLimit"})
        require(number_at(host, limit) > 0 && number_at(host, limit) <= 1000, "the task's limits hold");
    for (const auto& bind : host.at("Binds").as_array()) {
        const auto parts = split(bind.as_string(), ':');
        require(parts.size() == 3 && parts[0].starts_with("own-") && !contains(parts[0], '/'),
                "a volume is the task's");
        require_place_in_container(parts[1]);
    }
    for (const auto* mounts : {&host.at("Tmpfs"), &body.at("Volumes")}) {
        for (const auto& mount : mounts->as_object()) require_place_in_container(mount.key());
    }
    for (const auto& label : body.at("Labels").as_object()) {
        require(
            label.key() == docker::owner_label ? label.value() == "own" : label.key().starts_with(docker::label_prefix),
            "labels are kept apart");
    }
    for (const auto& entry : body.at("Env").as_array())
        require(contains(entry.as_string(), '='), "no variable is taken from the host");
}

bool check_docker_body(std::string_view input) {
    static const protocol::SetUpDocker settings{.owner = "own", .memory = 1000, .pids = 1000};
    const auto [asked_text, answer_text] = parts_of<2>(input);
    const auto asked = parse_json(asked_text);
    if (!asked) return false;
    const auto answer = parse_json(answer_text).value_or(Json());  // the engine's, on an image or a container
    const auto inspect_image = [&](const std::string& /*image*/) -> Result<Json> { return answer; };
    const auto own_container = [](const std::string& /*name*/) -> Result<std::string> { return "mine"; };
    bool is_taken = false;
    for (const bool is_podman : {false, true}) {
        const auto wish = docker::screen_container(*asked, {settings, is_podman, inspect_image, own_container});
        if (wish) require_confined(wish->body);
        is_taken = is_taken || wish;
    }
    if (const auto exec = docker::screen_exec(*asked))
        require_only_fields(*exec,
                            "User AttachStdin AttachStdout AttachStderr Tty Cmd WorkingDir Env DetachKeys ConsoleSize");
    if (const auto volume = docker::screen_volume(*asked))
        require(docker::check_name(volume->name).has_value(), "a volume has a plain name");
    if (const auto network = docker::screen_network(*asked))
        require(network->subnet.prefix == 0 || network->subnet.first >> 24U != 127, "a subnet is not the loopback's");
    const auto filters = docker::Filters::parse(asked_text, "label name");
    if (filters) best_effort(docker::takes_container(*filters, answer));
    for (const auto& view :
         {docker::view_of_container(answer, {}, "own", {}), docker::view_in_list(answer, {}, "own", {})}) {
        for (const auto& mount : array_at(view, "/Mounts"))
            require(!mount.as_object().contains("Source"), "no path of the host's is shown");
    }
    return is_taken || filters;
}

// A header is mostly zeros, so an input has only what is read of one: each part is a type, a size, a blank and content.
std::string archive_of(std::string_view input) {
    std::string archive;
    for (const auto entry : split(input, part_separator)) {
        const auto [size, content] = cut(entry.substr(1), ' ');
        std::string header(tar_block, '\0');
        size.copy(&header[124], 12);
        header[156] = entry[0];
        archive.append(header).append(content);
        archive.resize((archive.size() + tar_block - 1) / tar_block * tar_block);
    }
    return archive;
}

std::pair<std::string, bool> uploaded(const std::vector<std::string_view>& pieces) {
    std::string passed;
    docker::UploadScreen screen([&](std::string_view piece) -> Result<> {
        passed += piece;
        return {};
    });
    const bool is_taken = std::ranges::all_of(pieces, [&](auto piece) { return screen.feed(piece).has_value(); });
    return {passed, is_taken};
}

// As Go's reader walks an archive: links and folders have no content, whatever their size says.
void require_harmless_entries(std::string_view archive) {
    while (archive.size() >= tar_block) {
        const char type = archive[156];
        require(contains(std::string_view("\0000125xLK", 8), type), "only files, folders and links are unpacked");
        std::string digits(archive.substr(124, 12));
        std::ranges::replace(digits, '\0', ' ');
        const auto size = contains(std::string_view("125"), type) ? 0 : std::strtoull(digits.c_str(), nullptr, 8);
        require(type != 'x' || !has_text(archive.substr(tar_block, size), " size="),
                "no attribute moves an entry's end");
        archive.remove_prefix(
            std::min<std::size_t>(archive.size(), (size + (2 * tar_block) - 1) / tar_block * tar_block));
    }
}

bool check_docker_upload(std::string_view input) {
    require_harmless_entries(uploaded({input}).first);
    const auto archive = archive_of(input.substr(0, 200));
    const auto outcome = uploaded({archive});
    require(archive.starts_with(outcome.first), "what passes is unchanged");
    require_harmless_entries(outcome.first);
    require(uploaded(pieces_of(compressed(archive, Wrapper::gzip))) == outcome, "gzip and cuts change nothing");
    for (const auto bytes : {input, std::string_view(archive)}) {
        const auto read = docker::Archive::of(bytes);
        for (const auto& entry : read ? read->beneath({}) : std::vector<TarEntry>{}) {
            require(entry.path == docker::inside_archive(entry.path), "a context's paths stay inside it");
            best_effort(read->find(entry.path));
        }
    }
    return outcome.second && !archive.empty();
}

bool check_docker_build(std::string_view input) {
    const auto instructions = parse_dockerfile(input);
    if (!instructions) return false;
    docker::ImageSettings settings({});
    for (const auto& instruction : *instructions) {
        best_effort(settings.apply(instruction, settings.variables_over({})));
        require(settings.folder().is_absolute() && !settings.command_of({}).empty(), "a step has a folder and a shell");
    }
    return !instructions->empty();
}

bool check_docker_output(std::string_view input) {
    const auto whole = docker::OutputFrames().feed(input);
    docker::OutputFrames frames;
    std::string cut_up;
    for (const auto piece : pieces_of(input)) cut_up += frames.feed(piece);
    require(cut_up == whole && (whole.empty() || whole.size() + 8 <= input.size()), "cuts change nothing");
    return !whole.empty();
}

}  // namespace

Targets docker_targets() {
    using namespace std::string_literals;
    const std::string image =
        R"({"Id":"i","Config":{"Env":["A=1"],"Cmd":["sh"],"WorkingDir":"/w","ExposedPorts":{"1/tcp":{}}}})";
    return {
        {"docker-route",
         check_docker_route,
         {"GET /v1.41/containers/a%2Db/logs?tail=1+2&link=%0d", "GET /images/a.test/b:1/json",
          "DELETE /volumes/v?force=1"}},
        {"docker-body",
         check_docker_body,
         {of_parts(
              {R"({"Image":"a","Env":["A=1","B"],"WorkingDir":"/w","Labels":{"l":"1"},"Volumes":{"/v":{}},)"
               R"("HostConfig":{"Binds":["v:/a/../b:ro,z"],"Tmpfs":{"/t":"size=1m"},"Memory":5,"Privileged":false,)"
               R"("Mounts":[{"Type":"volume","Source":"s","Target":"/\u0073"}],"ExtraHosts":["h:127.0.0.1"]}})",
               image}),
          of_parts(
              {R"({"Image":"a","Cmd":["a"],"Healthcheck":{"Test":["x"]},"HostConfig":{"NetworkMode":"container:c",)"
               R"("PublishAllPorts":true,"PortBindings":{"80/tcp":[{"HostPort":"8"}]},"CapDrop":["A"],)"
               R"("SecurityOpt":["no-new-privileges"],"PidsLimit":-1}})",
               image}),
          of_parts(
              {R"({"label":{"a=b":true},"name":["n"]})",
               R"({"Labels":{"berm.task.a":"b"},"Mounts":[{"Name":"own-v","Source":"/s","Destination":"/d"}]})"})}},
        {"docker-upload", check_docker_upload, {of_parts({"x12 10 path=a\n", "03 abc", "50", "L4 name", "20"})}},
        {"docker-build",
         check_docker_build,
         {"FROM a AS b\nENV A=\"1 $B\" \\\n# c\n C=${A:-'x'}\nWORKDIR ../$C\nRUN --mount=a <<-'E'\n\ta\nE\n"
          "HEALTHCHECK --interval=1m5s CMD [\"a\"]\nEXPOSE 1 2/udp"}},
        {"docker-output", check_docker_output, {"\1\0\0\0\0\0\0\3out\2\0\0\0\0\0\0\3err\1\0\0\0\0\0\0\1!"s}},
    };
}

}  // namespace berm::fuzz
