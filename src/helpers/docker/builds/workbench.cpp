#include "helpers/docker/builds/workbench.hpp"

#include <thread>

#include "base/encoding.hpp"
#include "helpers/docker/bodies.hpp"
#include "helpers/docker/port_tunnel.hpp"
#include "helpers/docker/routes.hpp"
#include "helpers/docker/task_networks.hpp"

namespace berm::docker {

Result<std::unique_ptr<Workbench>> Workbench::make(TaskEngine& engine, const std::string& image,
                                                   const std::string& holder) {
    using boost::json::object;
    const auto facts = TRY(engine.ask({"GET", fmt::format("/images/{}/json", image)}));
    // A step is an exec, since the engine would write a container's own variables into the image.
    const object request{{"Image", image},
                         {"Entrypoint", to_json(Strings{relay_path})},
                         {"Cmd", to_json(Strings{protocol::container_role, "idle"})},
                         {"Healthcheck", object{{"Test", to_json(Strings{"NONE"})}}}};
    auto wish = TRY(screen_container(request, {engine.settings(), engine.is_podman(),
                                               [&](const std::string& /*name*/) -> Result<Json> { return facts; }}));
    if (!holder.empty()) wish.live_in(holder, engine.is_podman());
    wish.make_room_for_relay();
    const auto made =
        TRY(engine.make({"POST", fmt::format("/containers/create?name={}.build-{}", engine.owner(), random_hex(4)),
                         json_line(wish.body)}));
    auto bench = std::make_unique<Workbench>(engine, text_at(made, "/Id"));
    if (!holder.empty()) TRY(TaskNetworks::point_to_resolver(engine, bench->id()));
    for (const auto& volume : object_at(facts, "/Config/Volumes")) {
        if (volume.key() != relay_folder) bench->volumes_.emplace_back(std::string(volume.key()));
    }
    return bench;
}

std::string Workbench::archive_route(const Path& path) const {
    return fmt::format("/containers/{}/archive?path={}", id_, percent_encoded(path.str()));
}

Result<std::optional<Workbench::Place>> Workbench::examine(const Path& path) const {
    constexpr std::int64_t folder_bit = 1L << 31U;
    auto channel = TRY(engine_.send({"HEAD", archive_route(path)}));
    const auto head = TRY(Engine::await_head(channel, "HEAD"));
    if (head.status == status::not_found) return std::nullopt;
    if (head.status >= status::bad_request) return fail("the engine cannot look at {}", path);
    auto encoded = join(head.headers.all("x-docker-container-path-stat"), "");
    std::ranges::replace(encoded, '-', '+');
    std::ranges::replace(encoded, '_', '/');
    const auto status = parse_json(from_base64(encoded).value_or("")).value_or(Json());
    if (const Path target = text_at(status, "/linkTarget"); target.is_absolute() && target != path)
        return examine(target);
    return Place{path, (number_at(status, "/mode") & folder_bit) != 0};
}

Result<Archive> Workbench::fetch(const Path& path) const {
    auto channel = TRY(engine_.send({"GET", archive_route(path)}));
    const auto head = TRY(Engine::await_head(channel, "GET"));
    if (head.status >= status::bad_request) TRY(Engine::read_answer(channel, head));
    return Archive::read(channel, head.body);
}

Result<std::uint32_t> Workbench::id_in(const Path& table, std::string_view name) const {
    if (const auto number = parse_unsigned(name)) return static_cast<std::uint32_t>(*number);
    if (name == "root") return 0;
    const auto place = TRY(examine(table));
    const auto archive = place ? TRY(fetch(place->path)) : TRY(Archive::of(""));
    const auto* file = archive.find(place ? place->path.name() : "");
    for (const auto line : split(file == nullptr ? "" : file->content, '\n')) {
        const auto [own_name, rest] = cut(line, ':');
        if (const auto id = parse_unsigned(cut(cut(rest, ':').second, ':').first); id && own_name == name)
            return static_cast<std::uint32_t>(*id);
    }
    return fail("{} of the image has no '{}'", table, name);
}

Result<Workbench::Owner> Workbench::owner_named(std::string_view text) const {
    if (text.empty()) return Owner{};
    const auto [user, group] = cut(text, ':');
    const auto id = TRY(id_in("/etc/passwd", user));
    return Owner{id, group.empty() ? id : TRY(id_in("/etc/group", group))};
}

Result<> Workbench::put(const Path& folder, Owner owner, std::vector<TarEntry> entries) const {
    auto top = folder;
    std::vector<TarEntry> missing;
    auto place = TRY(examine(top));
    for (; !place && top != "/"; place = TRY(examine(top = top.parent())))
        missing.insert(missing.begin(), {top, S_IFDIR | 0755, owner.user, owner.group, std::time(nullptr)});
    if (!place || !place->is_folder) return fail("{} is not a folder", top);
    std::vector<TarEntry> written = std::move(missing);
    for (auto& entry : entries) {
        entry.path = folder / entry.path;
        const auto holds_it = [&](const Path& volume) { return volume.contains(entry.path) && volume != entry.path; };
        if (std::ranges::any_of(volumes_, holds_it))
            return fail("{} is in a volume of the base image, and would be lost. Copy it elsewhere", entry.path);
        // A link such as /bin must not give way to a folder.
        if (!S_ISDIR(entry.mode) || entry.path.parent() != "/" || !TRY(examine(entry.path)))
            written.push_back(std::move(entry));
    }
    if (written.empty()) return {};
    auto channel = TRY(engine_.send({.method = "PUT",
                                     .target = archive_route(place->path) + "&copyUIDGID=false",
                                     .is_archive = true,
                                     .is_streamed = true}));
    const auto pour = [&]() -> Result<> {
        for (auto& entry : written) {
            entry.path = entry.path.relative_to(top);
            TRY(write_chunk(channel,
                            tar_header(entry).append(entry.content).append(tar_padding(entry.content.size()))));
        }
        TRY(write_chunk(channel, std::string(2 * tar_block, '\0')));
        return write_chunk(channel, "");
    };
    // An engine that refuses does not read to the end, and has its reason waiting.
    auto poured = pour();
    if (!poured) channel.finish_writing();
    TRY(Engine::read_answer(channel, TRY(Engine::await_head(channel, "PUT"))));
    return poured;
}

Result<std::int64_t> Workbench::run(const Json& exec, const Say& say, const gateway::Channel& client) const {
    const auto route = [&](const char* action) { return fmt::format("/containers/{}/{}", id_, action); };
    TRY(place_relay(engine_, id_, engine_.relay_program()));
    TRY(engine_.ask({"POST", route("start")}));
    const auto made = TRY(engine_.ask({"POST", route("exec"), json_line(TRY(screen_exec(exec)))}));
    const auto exec_route = "/exec/" + text_at(made, "/Id");
    auto streams = TRY(engine_.open_streams(exec_route + "/start", "{}"));
    streams.give_up_with(client, {});
    OutputFrames frames(true);
    for (std::string bytes; !(bytes = TRY(streams.read(gateway::never))).empty();) TRY(say(frames.feed(bytes)));
    auto state = TRY(engine_.ask({"GET", exec_route + "/json"}));
    // A command may close its output long before it ends.
    while (object_at(state, "").contains("Running") && state.at("Running") == Json(true)) {
        if (client.has_peer_hung_up()) return fail("the client has hung up");
        std::this_thread::sleep_for(Duration(20));
        state = TRY(engine_.ask({"GET", exec_route + "/json"}));
    }
    TRY(engine_.ask({"POST", route("kill")}));
    return number_at(state, "/ExitCode");
}

}  // namespace berm::docker
