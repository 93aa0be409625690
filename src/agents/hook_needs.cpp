#include "agents/hook_needs.hpp"

#include <fcntl.h>

#include "agents/secret_text.hpp"
#include "base/process.hpp"
#include "boundary/network_policy.hpp"
#include "boundary/view/toolchains.hpp"
#include "planner/image_plan.hpp"

namespace berm::agents {
namespace {

using Form = FileReader::Form;

constexpr int deepest_script = 6;
constexpr std::string_view letters_of_names = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
constexpr std::string_view data_endings = ".txt .json .yaml .yml .toml .conf .cfg .ini .list .rules .md .csv";

// macOS has a file for each of these, and a shell needs none.
constexpr std::string_view shells_own =
    "alias bg cd command fc fg getopts hash jobs kill read time type ulimit umask unalias wait";

// A word with its variables filled in, as on the host and as inside.
struct Spelling {
    std::string on_host;
    std::string inside;
    Strings variables;     // the host's, which the sandbox lacks so far
    bool is_known = true;  // otherwise the texts are what follows the last unknown part
};

std::string start_of(const Path& file) {
    const auto real = real_path(file).value_or("");
    if (!S_ISREG(status_of(real).value_or(FileStatus{}).st_mode)) return "";
    const auto opened = open_file(real, O_RDONLY | O_NONBLOCK);
    return opened ? read_some(opened->get()).value_or("") : "";
}

// Linux's, or macOS's for one kind of processor or for several.
bool is_compiled(std::string_view start) {
    return start.starts_with("\177ELF") || start.starts_with("\xcf\xfa\xed\xfe") ||
           start.starts_with("\xca\xfe\xba\xbe");
}

bool is_installed(const Path& program) {
    return exists(program.parent().parent() / "pyvenv.cfg") || program.parent().name() == "shims" ||
           mentions(real_path(program).value_or("").str(), "/node_modules/");
}

// True if this is a laptop, which leaves the question to the rig.
bool ask_rig(AgentSetup& setup, std::string_view kind, std::string_view value) {
    if (setup.lending) setup.lending->needs.push_back({std::string(kind), std::string(value)});
    return setup.lending.has_value();
}

std::optional<Lack> lack_of_package(const Plan& plan, std::string_view runner, const std::string& program) {
    const bool is_python = runner == "uvx";
    if (decide(plan.gateway.rules, {is_python ? "pypi.org" : "registry.npmjs.org", https_port})) return std::nullopt;
    return Lack{fmt::format("{} would have to download {}", runner, program),
                fmt::format("`--allow {}` lets it", is_python ? "@pypi" : "@npm")};
}

class NeedFinder {
public:
    NeedFinder(Gathering& gathering, const HookFile& file)
        : gathering_(gathering), files_(gathering.files), setup_(gathering.setup), plan_(setup_.plan) {
        const auto set = [&](const Strings& names, const Place& place) {
            for (const auto& name : names) known_[name] = {place.on_host.str(), place.inside.str()};
        };
        set({"HOME"}, files_.in_home(""));
        set({"PWD"}, files_.as_on_host(plan_.directory));
        set(setup_.agent.hooks.project_blanks, files_.as_on_host(plan_.directory));
        if (file.plugin) set(setup_.agent.plugins.blanks, *file.plugin);
    }

    // `script` is the file that the mentions are of, if not of the hook's own command.
    Result<> follow(const protocol::Mentions& found, Namer author, const std::optional<Place>& script, int depth) {
        for (const auto& word : found.words) {
            const auto [name, value] = cut(word, '=');
            const bool is_assignment = name.size() < word.size() && !contains(name, '/');
            const auto spelling = spelled(is_assignment ? value : word);
            if (is_assignment && !name.starts_with('-')) known_[std::string(name)] = spelling;
            const bool is_program = contains(found.programs, word);
            if (is_program && !contains(spelling.on_host, '/') && spelling.is_known) {
                TRY(need_program(spelling.on_host, author, script, depth));
            } else if (const auto place = find(spelling, script)) {
                TRY(need_file(*place, spelling, is_program, contains(found.scripts, word), author, script, depth));
            }
            // A variable such as TMPDIR names a place of the host's, and comes only for a file that is found by it.
            auto variables = spelling.variables;
            std::erase_if(variables, [](const std::string& one) { return environment_variable(one).starts_with('/'); });
            if (!script) need_variables(variables, author);
        }
        for (const auto& package : found.packages) need_package(cut(package, ' ').first, cut(package, ' ').second);
        for (const auto& address : found.addresses) {
            if (auto lack = lack_of_address(setup_, address)) add(std::move(*lack));
        }
        return {};
    }

    std::optional<Lack> take() { return std::move(lack_); }

private:
    void add(Lack lack) {
        if (!lack_ || (lack.stops_command && !lack_->stops_command)) lack_ = std::move(lack);
    }

    [[nodiscard]] Spelling value_of(const std::string& name) const {
        if (const auto known = known_.find(name); known != known_.end()) return known->second;
        for (const auto& [file, variables] : setup_.variables_in_settings) {
            if (const auto value = text_at(variables, "/" + name); !value.empty() && is_plain_variable(name, value))
                return {value, value};
        }
        const auto value = name == "_" ? "" : environment_variable(name);
        if (const auto inside = setup_.variable(name)) return {value.empty() ? *inside : value, *inside};
        return {value, value, value.empty() ? Strings{} : Strings{name}, !value.empty()};
    }

    [[nodiscard]] Spelling spelled(std::string_view word) const {
        if (word.starts_with("~/")) return spelled("$HOME" + std::string(word.substr(1)));
        constexpr std::size_t longest = 4096;
        Spelling whole;
        while (!word.empty() && whole.on_host.size() + whole.inside.size() + word.size() < longest) {
            const auto plain = word.substr(0, word.find('$'));
            whole.on_host += plain;
            whole.inside += plain;
            if (plain.size() == word.size()) return whole;
            word.remove_prefix(plain.size() + 1);
            const bool has_braces = word.starts_with('{');
            const auto reference =
                has_braces ? cut(word.substr(1), '}').first : word.substr(0, word.find_first_not_of(letters_of_names));
            word.remove_prefix(std::min(word.size(), reference.size() + (has_braces ? 2 : 0)));
            const auto [name, otherwise] = cut(reference, ':');
            auto part = value_of(std::string(name));
            if (otherwise.starts_with('-') && (!part.is_known || (part.variables.size() == 1 && !can_pass(name))))
                part = part.is_known ? Spelling{part.on_host, spelled(otherwise.substr(1)).inside}
                                     : spelled(otherwise.substr(1));
            if (!part.is_known) whole = {.variables = std::move(whole.variables), .is_known = false};
            whole.on_host += part.on_host;
            whole.inside += part.inside;
            for (const auto& variable : part.variables) {
                if (!contains(whole.variables, variable)) whole.variables.push_back(variable);
            }
        }
        return word.empty() ? whole : Spelling{.is_known = false};
    }

    // A relative path is from the task's folder or, in a script, from the script's own.
    [[nodiscard]] std::optional<Place> find(const Spelling& spelling, const std::optional<Place>& script) const {
        const Path path = spelling.on_host;
        std::vector<Place> places;
        if (spelling.is_known && path.is_absolute()) {
            if (Path(spelling.inside).is_absolute())
                places.push_back({path, files_.as_on_host(spelling.inside).inside});
        } else {
            const Path relative = path.str().substr(path.is_absolute() ? 1 : 0);
            if (script && path.str().find_first_of("./") != std::string::npos) {
                const auto real = real_path(script->on_host).value_or("/");
                const bool stays_a_link = files_.is_shown(script->inside);
                places = {(stays_a_link ? files_.as_on_host(real) : Place{real, script->inside}).parent() / relative,
                          script->parent() / relative};
            }
            if (contains(path.str(), '/') || has_script_ending(path))
                places.push_back(files_.as_on_host(plan_.directory) / relative);
            // As in "$(git rev-parse --show-toplevel)/guard.sh".
            if (!spelling.is_known) places.push_back(files_.as_on_host(plan_.project) / relative);
        }
        for (const auto& place : places) {
            if (S_ISREG(status_of(real_path(place.on_host).value_or("")).value_or(FileStatus{}).st_mode)) return place;
        }
        return std::nullopt;
    }

    [[nodiscard]] bool can_pass(std::string_view name) const {
        const std::string text(name);
        return is_plain_variable(name, environment_variable(text)) && !contains(setup_.agent.moved_by, text) &&
               !fits_any(setup_.agent.variables.never, text);
    }

    void need_variables(const Strings& names, Namer author) {
        for (const auto& name : names) {
            if (author == Namer::user && can_pass(name)) {
                setup_.set_variable(name, environment_variable(name));
            } else {
                add({fmt::format("it needs the variable {}", name), fmt::format("`--env {}` passes it in", name),
                     false});
            }
        }
    }

    void need_package(std::string_view runner, std::string_view name) {
        const std::string program(name.substr(0, name.find('@', 1)));
        // On a rig, only setup installs the project's packages.
        if (exists(plan_.project / "node_modules/.bin" / program) && (!setup_.lending || setup_.settings.setup)) return;
        if (ask_rig(setup_, runner, program)) return;
        if (auto lack = lack_of_package(plan_, runner, program)) add(std::move(*lack));
    }

    // Only the user's own scripts go to a rig. Any other program must be installed there.
    Result<> need_program_on_rig(const Path& program, Namer author, const std::optional<Place>& script, int depth) {
        if (contains(split(shells_own, ' '), program.name())) return {};
        if (author != Namer::user || !plan_.home.contains(program) || !start_of(program).starts_with("#!") ||
            is_installed(program)) {
            ask_rig(setup_, "program", program.name());
            return {};
        }
        if (auto& folders = setup_.lending.value().program_folders; !contains(folders, program.parent()))
            folders.push_back(program.parent());
        return need_file(files_.as_on_host(program), {}, true, false, author, script, depth);
    }

    // True if the file is none that a laptop can lend.
    bool stays_on_laptop(const Place& place, const std::string& start, bool stops_command) {
        const auto shown = setup_.host.abbreviated(place.on_host);
        if (plan_.project.contains(place.inside)) {
            if (is_installed(place.on_host) && files_.is_ignored(place.inside) && !setup_.settings.setup)
                add({fmt::format("{} is installed on the laptop alone", shown), "Have `setup` install it", false});
            return false;
        }
        const auto is_copied = [&](const Share& share) {
            return share.required && share.target.contains(place.inside);
        };
        if (std::ranges::any_of(plan_.shares, is_copied)) return false;
        if (!is_compiled(start) && !is_installed(place.on_host) && !files_.is_shown(place.inside)) return false;
        if (!plan_.home.contains(place.inside)) return ask_rig(setup_, "program", place.inside.str());
        add({fmt::format("{} is installed on the laptop, and a rig cannot run it", shown),
             "Install it on the rig, and call it by its name alone", stops_command});
        return true;
    }

    Result<> need_program(const std::string& name, Namer author, const std::optional<Place>& script, int depth) {
        const auto program = name.empty() ? std::nullopt : find_program(name, environment_variable("PATH"));
        if (!program || !program->is_absolute()) return {};
        if (setup_.lending) return need_program_on_rig(*program, author, script, depth);
        if (plan_.image) {
            const auto search_path = setup_.variable("PATH").value_or("");
            const auto has_it = [&](const Path& folder) { return files_.is_shown(folder / name); };
            if (std::ranges::none_of(split(search_path, ':'), has_it))
                add({fmt::format("the image has no `{}`", name), "Add that to the image", !script});
            return {};
        }
        // The scripts of a toolchain, such as its shims, find their own way.
        const auto place = files_.as_on_host(*program);
        if (script || author != Namer::user || program->parent().name() == "shims") return {};
        return need_file(place, {}, true, false, author, script, depth);
    }

    // Shows a program that cannot be copied by itself.
    bool show_installed(const Place& place, const std::string& start) {
        const auto environment = place.on_host.parent().parent();
        if (plan_.project.contains(place.inside)) return false;
        if (start.starts_with("\177ELF") && files_.judge(place, Namer::user) == Fate::inside &&
            !exists(environment / "pyvenv.cfg"))
            return true;
        if (exists(environment / "pyvenv.cfg") && !plan_.image)
            show_toolchain(plan_, setup_.host, place.on_host.parent());
        const auto real = real_path(place.on_host).value_or("");
        if (!start.starts_with("\177ELF") && !mentions(real.str(), "/node_modules/") &&
            !exists(environment / "pyvenv.cfg"))
            return false;
        setup_.show_program(place.inside);
        return files_.is_shown(place.inside);
    }

    void show_packages(const Place& script) {
        for (auto folder = script.parent(); !folder.inside.contains(plan_.home); folder = folder.parent()) {
            const auto packages = folder / "node_modules";
            if (plan_.project.contains(folder.inside) || files_.is_shown(packages.inside)) return;
            if (!is_real_folder(packages.on_host)) continue;
            if (const auto shown = setup_.host.abbreviated(packages.on_host); setup_.lending)
                return add(
                    {fmt::format("it may need {}", shown), fmt::format("`--copy {}` brings that", shown), false});
            hide_credentials(plan_.shares.emplace_back(Share{
                .source = real_path(packages.on_host).value_or(""), .target = packages.inside, .personal = true}));
            return;
        }
    }

    void note_lack(Fate fate, const Place& place, bool stops_command) {
        const auto real = real_path(place.on_host).value_or(place.on_host);
        const auto shown = setup_.host.abbreviated(fate == Fate::untrusted ? real : place.on_host.normal());
        const auto copy = fmt::format("`--copy {}`", shown);
        if (fate == Fate::secret || fate == Fate::redacted) {
            add({shown + " may hold a secret", "Take the secret out, or show the file as it is with " + copy,
                 stops_command});
        } else if (fate == Fate::hidden) {
            add({shown + " is hidden", "Take it out of `hide`", stops_command});
        } else if (fate == Fate::untrusted) {
            add({fmt::format("the project's files name {}, which git does not have", shown),
                 fmt::format("`berm trust` or {} brings it", copy), stops_command});
        } else if (fate != Fate::inside && fate != Fate::absent) {
            add({fmt::format("it needs {}", shown), copy + " brings that", stops_command});
        }
    }

    // A guard also names the files that it protects, and logs. So only what looks like its own data is a need.
    void need_data(const Place& place, Namer author, const std::optional<Place>& script) {
        const auto name = lower_case(place.inside.name());
        if (name.ends_with(".log") || name.ends_with(".jsonl") || mentions(name, "log.")) return;
        const auto fate = files_.judge(place, author, FileKind::data);
        const bool is_data =
            std::ranges::any_of(split(data_endings, ' '), [&](auto end) { return name.ends_with(end); });
        if (!is_data && !plan_.home.contains(place.inside) && !plan_.project.contains(place.inside)) return;
        if (script && (fate == Fate::hidden || fate == Fate::inside)) return;
        if (script && (!is_data || fate == Fate::secret)) {
            if (plan_.home.contains(place.inside)) files_.note(fate, place);
            return;
        }
        const auto is_beside = [&](const Path& folder) {
            return !folder.contains(plan_.home) && folder.contains(place.inside);
        };
        const bool is_own = is_data && std::ranges::any_of(script_folders_, is_beside);
        const auto outcome = is_own || fate == Fate::untrusted ? files_.bring(place, author, FileKind::data) : fate;
        note_lack(outcome, place, false);
    }

    Result<> need_file(const Place& place, const Spelling& spelling, bool is_program, bool is_script, Namer author,
                       const std::optional<Place>& script, int depth) {
        need_variables(spelling.variables, author);
        const auto start = start_of(place.on_host);
        const bool runs = start.starts_with("#!") || (is_program && is_compiled(start));
        if (!runs && !is_script && !has_script_ending(place.on_host)) {
            need_data(place, author, script);
            return {};
        }
        if (!seen_.insert(place.inside).second) return {};
        const auto verdict = files_.judge(place, author, FileKind::script);
        if (setup_.lending && stays_on_laptop(place, start, !script)) return {};
        if (!setup_.lending && (verdict == Fate::wanted || (verdict == Fate::inside && author == Namer::user)) &&
            show_installed(place, start))
            return {};
        const auto fate = files_.bring(place, author, FileKind::script);
        note_lack(fate, place, !script);
        const auto real = real_path(place.on_host).value_or("/");
        const bool is_systems =
            !plan_.home.contains(real) && files_.is_shown(real) && !plan_.image &&
            std::ranges::none_of(plan_.shares, [&](const Share& one) { return one.source == real; });
        if (fate != Fate::inside || depth == deepest_script || contains(start, '\0') || is_systems ||
            mentions(real.str(), "/node_modules/"))
            return {};

        script_folders_.push_back(place.inside.parent());
        const auto name = place.inside.name();
        const auto first_line = start.starts_with("#!") ? cut(start, '\n').first : std::string_view();
        const auto speaker = files_.author_of(place, author);
        if (speaker == Namer::user && (name.ends_with("js") || name.ends_with(".ts") || mentions(first_line, "node")))
            show_packages(place);
        const bool is_shell = first_line.empty() ? name.ends_with("sh") || !has_script_ending(place.inside)
                                                 : mentions(first_line, "sh ") || trim(first_line).ends_with("sh");
        const auto found = TRY(gathering_.reader.mentions_in(is_shell ? Form::shell_script : Form::other_script,
                                                             small_text_of(place.on_host)));
        return follow(found, speaker, place, depth + 1);
    }

    Gathering& gathering_;
    UserFiles& files_;
    AgentSetup& setup_;
    Plan& plan_;
    std::map<std::string, Spelling> known_;
    std::set<Path> seen_;
    std::vector<Path> script_folders_;
    std::optional<Lack> lack_;
};

}  // namespace

std::optional<Lack> lack_of_address(AgentSetup& setup, std::string_view address) {
    const auto& plan = setup.plan;
    const auto url = Url::parse(address);
    if (!url) return std::nullopt;
    // The rest of an address may be a secret.
    if (ask_rig(setup, "address", fmt::format("http://{}", url->endpoint))) return std::nullopt;
    const auto& [host, port] = url->endpoint;
    const bool is_local = host == "localhost" || host == "127.0.0.1" || host == "::1";
    if (is_local ? contains(plan.host_ports, port) : decide(plan.gateway.rules, url->endpoint).has_value())
        return std::nullopt;
    return Lack{fmt::format("it calls {}", url->endpoint),
                is_local ? fmt::format("`--host-port {}` opens that", static_cast<unsigned>(port))
                         : fmt::format("`--allow {}` opens that", url->endpoint),
                false};
}

std::optional<Lack> lack_on_rig(AgentSetup& setup, const HookNeed& need) {
    if (need.kind == "address") return lack_of_address(setup, need.value);
    if (need.kind != "program") return lack_of_package(setup.plan, need.kind, need.value);
    const ProjectView none;
    const UserFiles files(setup, none);
    const auto has = [&](const Path& path) {
        if (!setup.plan.image && !exists(path)) return false;
        if (!files.is_shown(path)) setup.show_program(path);
        return files.is_shown(path);
    };
    const Path program = need.value;
    const auto search_path = setup.variable("PATH").value_or("");
    const auto is_in = [&](const Path& folder) { return folder.is_absolute() && has(folder / program); };
    if (program.is_absolute() ? files.is_shown(program) && has(program)
                              : std::ranges::any_of(split(search_path, ':'), is_in))
        return std::nullopt;
    return Lack{fmt::format("the {} has no `{}`", setup.plan.image ? "image" : "rig", program),
                program.is_absolute() ? "Install it there, and call it by its name alone" : "Install it there", false};
}

std::string refusal_of_guard(const std::string& hook, const Lack& lack, const std::string& if_guard) {
    return fmt::format("{} can block the agent, and would not work in the sandbox: {}. {}. {}", hook, lack.what,
                       lack.remedy, if_guard);
}

Result<std::optional<Lack>> bring_needs(Gathering& gathering, const HookFile& file, const std::string& command) {
    NeedFinder finder(gathering, file);
    TRY(finder.follow(TRY(gathering.reader.mentions_in(Form::command, command)), file.author, std::nullopt, 0));
    return finder.take();
}

}  // namespace berm::agents
