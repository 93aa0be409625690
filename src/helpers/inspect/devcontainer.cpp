#include "helpers/inspect/devcontainer.hpp"

#include "base/image_name.hpp"
#include "base/json.hpp"
#include "settings/devcontainer.hpp"
#include "settings/env_file.hpp"

namespace berm {
namespace {

constexpr std::array create_commands{"onCreateCommand", "updateContentCommand", "postCreateCommand"};
// These keys are for an editor, or ask for what berm does anyway.
constexpr std::string_view without_effect =
    "$schema name customizations extensions settings portsAttributes otherPortsAttributes shutdownAction waitFor "
    "overrideCommand init userEnvProbe updateRemoteUserUID";
constexpr std::string_view opening_host = "initializeCommand privileged capAdd workspaceMount";
// The runArgs that would open the host.
constexpr std::string_view opening_arguments =
    "--privileged --cap-add --device --gpus --volume -v --mount --volumes-from --network --net --pid --ipc --uts "
    "--userns --cgroupns --security-opt --env-file --publish -p --add-host --group-add";

constexpr std::size_t most_ports = 64;

bool asks_for_nothing(const Json& value) {
    return value.is_null() || value == Json(false) || value == Json("") ||
           (value.is_array() && value.get_array().empty()) || (value.is_object() && value.get_object().empty());
}

class Reader {
public:
    Reader(const Path& file, const Path& project) : project_(project), found_{.file = file} {}

    Result<Devcontainer> read(const Json& whole) {
        const auto folder = text_at(whole, "/workspaceFolder");
        usual_folder_ = Path(TRY(text_in(to_json(folder))).value_or(""));
        if (!usual_folder_.is_absolute() || usual_folder_ == "/") usual_folder_ = Path("/workspaces") / project_.name();
        for (const auto& [key, value] : whole.get_object()) {
            if (key == "overrideCommand" && value == Json(false))
                note(found_.unsupported, "the image's own entry point");
            if (asks_for_nothing(value)) continue;
            if (const auto taken = take(key, value, whole); !taken)
                return fail("{}: {}", std::string_view(key).substr(0, 100), taken.error().message);
        }
        for (const char* key : {"containerEnv", "remoteEnv"}) {
            for (const auto& [name, value] : object_at(whole, fmt::format("/{}", key))) {
                if (const auto set = add_variable(name, value); !set) return fail("{}: {}", key, set.error().message);
            }
        }
        Strings commands;
        for (const char* key : create_commands) {
            const auto* value = whole.get_object().if_contains(key);
            if (const auto added = value != nullptr ? add_commands(*value, commands) : Result<>{}; !added)
                return fail("{}: {}", key, added.error().message);
        }
        // A line end, since a command may end in a comment.
        found_.setup = commands.size() > 1 ? "(" + join(commands, "\n) && (") + "\n)" : join(commands, "");
        return std::move(found_);
    }

private:
    Result<> take(std::string_view key, const Json& value, const Json& whole) {
        if (key == "image") {
            found_.image = TRY(text_in(value)).value_or("");
            if (!found_.image.empty()) TRY(ImageName::parse(found_.image));
        } else if (key == "build" || key == "dockerFile") {
            if (key == "build" && !value.is_object()) return fail("give an object");
            if (!found_.build) TRY(take_build(whole));
        } else if (key == "containerEnv" || key == "remoteEnv") {
            if (!value.is_object()) return fail("give an object");
        } else if (key == "forwardPorts" || key == "runArgs" || key == "mounts" || key == "securityOpt") {
            if (!value.is_array()) return fail("give a list");
            return take_list(key, value.get_array());
        } else if (contains(split(opening_host, ' '), key)) {
            note(found_.refused, key);
        } else if (!contains(split(without_effect, ' '), key) && !contains(create_commands, key) && key != "context") {
            note(found_.unsupported, key);
        }
        return {};
    }

    static void note(Strings& list, std::string_view what) {
        constexpr std::size_t most_named = 40;
        if (const auto brief = what.substr(0, 100); list.size() < most_named && !contains(list, brief))
            list.emplace_back(brief);
    }

    // Fills in variables. Gives nothing where the text needs a host variable that has no default.
    Result<std::optional<std::string>> text_in(const Json& value) {
        if (!value.is_string() || contains(value.get_string(), '\0')) return fail("give text, in quotes");
        bool is_whole = true;
        auto text = with_variables(
            text_of(value), [&](std::string_view name, std::string_view argument) -> std::optional<std::string> {
                if (name == "localWorkspaceFolder" || name == "containerWorkspaceFolder") return project_.str();
                if (name == "localWorkspaceFolderBasename" || name == "containerWorkspaceFolderBasename")
                    return project_.name();
                if (name == "devcontainerId") return "berm";
                if (name != "localEnv" && name != "env") return std::nullopt;
                note(found_.refused, fmt::format("${{{}:{}}}", name, cut(argument, ':').first));
                is_whole = is_whole && contains(argument, ':');
                return std::string(cut(argument, ':').second);
            });
        return is_whole ? std::optional(with_project_moved(text)) : std::nullopt;
    }

    // The project is at its own path, and not where other tools put it.
    [[nodiscard]] std::string with_project_moved(std::string_view text) const {
        const auto& usual = usual_folder_.str();
        const auto is_in_name = [](char letter) {
            return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains(std::string_view("-_."), letter);
        };
        std::string moved;
        for (auto at = text.find(usual); !usual.empty() && at != std::string_view::npos; at = text.find(usual)) {
            moved.append(text.substr(0, at));
            text.remove_prefix(at + usual.size());
            const bool stands_alone =
                (moved.empty() || !is_in_name(moved.back())) && (text.empty() || !is_in_name(text.front()));
            moved += stands_alone ? project_.str() : usual;
        }
        return moved.append(text);
    }

    Result<Path> place_of(const std::string& written) {
        const auto named = Path(TRY(text_in(to_json(written))).value_or("/"));
        auto path = (named.is_absolute() ? named : project_ / found_.file.parent() / named).normal();
        if (!project_.contains(path)) return fail("{} lies outside the project", written);
        return path;
    }

    Result<> take_build(const Json& whole) {
        const auto either = [&](const char* newer, const char* older) {
            return text_at(whole, newer).empty() ? text_at(whole, older) : text_at(whole, newer);
        };
        const auto dockerfile = either("/build/dockerfile", "/dockerFile");
        if (dockerfile.empty()) return text_at(whole, "/image").empty() ? fail("it has no `dockerfile`") : Result<>{};
        const auto context = either("/build/context", "/context");
        ImageBuild build{.dockerfile = TRY(place_of(dockerfile)).relative_to(project_)};
        build.context = context.empty() ? project_ / build.dockerfile.parent() : TRY(place_of(context));
        for (const auto& [key, value] : object_at(whole, "/build")) {
            if (key == "target") build.target = TRY(text_in(value)).value_or("");
            if (!contains(split("dockerfile context args target", ' '), key))
                note(found_.unsupported, "build." + std::string(key));
        }
        for (const auto& [name, value] : object_at(whole, "/build/args")) {
            if (!is_variable_name(name))
                return fail("'{}' is not an argument's name", std::string_view(name).substr(0, 100));
            if (const auto text = TRY(text_in(as_text(value))))
                build.arguments.push_back(std::string(name) + "=" + *text);
        }
        found_.build = std::move(build);
        return {};
    }

    static Json as_text(const Json& value) {
        return value.is_number() || value.is_bool() ? to_json(trim(json_line(value))) : value;
    }

    Result<> take_list(std::string_view key, const boost::json::array& list) {
        if (key == "runArgs") return take_arguments(list);
        for (const auto& item : list) {
            const auto text = item.is_string() ? text_of(item) : std::string(trim(json_line(item)));
            if (key == "mounts") {
                const bool is_socket = mentions(text, "docker.sock");
                const bool is_volume = mentions(text, "volume") && !mentions(text, "bind");
                note(is_volume && !is_socket ? found_.unsupported : found_.refused,
                     is_socket ? "the Docker socket" : "mounts: " + text);
            } else if (key == "securityOpt") {
                if (!text.starts_with("no-new-privileges")) note(found_.refused, "securityOpt: " + text);
            } else if (const auto [host, port] = cut(text, ':');
                       port.empty() || host == "localhost" || host == "127.0.0.1") {
                const auto number = port.empty() ? host : port;
                if (!parse_port(number)) note(found_.unsupported, "forwardPorts: " + text);
                if (parse_port(number) && !contains(found_.ports, number) && found_.ports.size() < most_ports)
                    found_.ports.emplace_back(number);
            } else {
                note(found_.unsupported, "forwardPorts: " + text);
            }
        }
        return {};
    }

    Result<> take_arguments(const boost::json::array& list) {
        Strings options;
        for (const auto& item : list) {
            if (!item.is_string()) return fail("give text, in quotes");
            const auto word = text_of(item);
            if (word.starts_with('-') || options.empty()) {
                options.push_back(word);
            } else {
                options.back() += "=" + word;
            }
        }
        for (const auto& option : options) {
            const auto [name, value] = cut(option, '=');
            const bool holds_already = name == "--cap-drop" || name == "--init" || name == "--rm" ||
                                       value.starts_with("no-new-privileges") ||
                                       (name.starts_with("--net") && value == "none") ||
                                       (name == "--add-host" && value.starts_with("host.docker.internal:"));
            if (!holds_already)
                note(contains(split(opening_arguments, ' '), name) ? found_.refused : found_.unsupported,
                     "runArgs: " + option);
        }
        return {};
    }

    Result<> add_variable(std::string_view name, const Json& value) {
        if (value.is_null()) {
            std::erase_if(found_.environment, [&](const std::string& entry) { return cut(entry, '=').first == name; });
        } else if (!may_be_described(name)) {
            note(found_.unsupported, fmt::format("the variable {}", name));
        } else if (const auto text = TRY(text_in(as_text(value)))) {
            found_.environment.push_back(fmt::format("{}={}", name, *text));
        } else {
            note(found_.refused, fmt::format("with it the variable {}", name));
        }
        return {};
    }

    // The commands of an object may run side by side, so running them in turn is right too.
    Result<> add_commands(const Json& value, Strings& commands) {
        if (asks_for_nothing(value)) return {};
        if (value.is_object()) {
            for (const auto& one : value.get_object()) TRY(add_commands(one.value(), commands));
            return {};
        }
        Strings words;
        for (const auto& word : value.is_array() ? value.get_array() : boost::json::array(1, value)) {
            const auto text = TRY(text_in(word));
            if (!text) note(found_.refused, "with it the command " + text_of(word));
            if (!text) return {};
            const auto quoted = value.is_array() ? shell_words({*text}) : *text;
            // In a list, the word is in single quotes by now.
            words.push_back(with_variables(
                quoted, [&](std::string_view name, std::string_view argument) -> std::optional<std::string> {
                    const auto [variable, otherwise] = cut(argument, ':');
                    if (name != "containerEnv") return std::nullopt;
                    const auto shells = fmt::format("${{{}-{}}}", variable, otherwise);
                    return value.is_array() ? "'\"" + shells + "\"'" : shells;
                }));
        }
        auto command = join(words, " ");
        if (!trim(command).empty()) commands.push_back(std::move(command));
        return {};
    }

    const Path& project_;
    Path usual_folder_;
    Devcontainer found_;
};

}  // namespace

Result<Devcontainer> parse_devcontainer(std::string_view text, const Path& file, const Path& project) {
    const auto whole = parse_edited_json(text);
    if (!whole)
        return fail("{}:{}: it is not JSON, even with comments and trailing commas", file, line_of_json_error(text));
    if (!whole->is_object()) return fail("{}: it must be one object, in braces", file);
    auto found = Reader(file, project).read(*whole);
    return found ? found : fail("{}: {}", file, found.error().message);
}

}  // namespace berm
