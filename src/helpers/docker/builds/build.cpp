#include "helpers/docker/builds/build.hpp"

#include <charconv>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "helpers/docker/builds/build_network.hpp"
#include "helpers/docker/builds/copying.hpp"
#include "helpers/docker/builds/image_settings.hpp"

namespace berm::docker {
namespace {

constexpr std::size_t most_instructions = 1000;
constexpr std::size_t most_stages = 64;
constexpr const char* usual_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

Result<> check_platform(std::string_view platform) {
    if (platform.empty() || platform == "linux" || platform.starts_with("linux/" + this_architecture())) return {};
    return reject(status::forbidden, "a task can build only for linux/{}", this_architecture());
}

BuildVariables variables_in(const std::string& text) {
    BuildVariables found;
    const auto given = parse_json(text).value_or(Json());
    for (const auto& entry : object_at(given, "")) {
        if (entry.value().is_string()) found[entry.key()] = text_of(entry.value());
    }
    return found;
}

// An image in the making. Changes to its files wait for the next RUN, whose layer may be in the cache already.
struct Stage {
    std::string layer;  // the engine's id
    ImageSettings settings;
    BuildVariables arguments;
    std::string history = layer;  // a digest of all that has gone into its files
    std::vector<std::function<Result<>(const Workbench&)>> waiting;

    [[nodiscard]] BuildVariables variables() const { return settings.variables_over(arguments); }
    void note(const Strings& step) { history = digest_of({history, digest_of(step)}); }
};

class Build {
public:
    Build(const BuildWish& wish, const Archive& context, const BuildSite& site)
        : wish_(wish), context_(context), site_(site) {}

    Result<std::string> run() {
        const auto* file = context_.find(wish_.dockerfile);
        if (file == nullptr || !S_ISREG(file->mode)) return fail("{} is not in the build's context", wish_.dockerfile);
        TRY(cut_into_stages(file->content));
        const auto target =
            wish_.target.empty() ? std::optional(plans_.size() - 1) : stage_named(wish_.target, plans_.size());
        if (!target) return fail("{} has no stage {}", wish_.dockerfile, wish_.target);
        auto stage = TRY(built(*target));
        for (const auto& [name, value] : wish_.labels) stage.settings.set_label(name, value);
        auto id = "sha256:" + to_hex(Sha256().add(stage.layer).add(json_line(stage.settings.config())).finish());
        auto facts = object_at(TRY(site_.engine.ask({"GET", fmt::format("/images/{}/json", stage.layer)})), "");
        for (const char* engines_own : {"RepoDigests", "ParentId", "Labels"}) facts.erase(engines_own);
        facts["Id"] = id;
        facts["Created"] = time_now();
        facts["CreatedSeconds"] = std::time(nullptr);
        facts["Config"] = stage.settings.config();
        TRY(site_.images.add({facts, stage.layer, true}, wish_.tags));
        report(protocol::Decided{"building " + (wish_.tags.empty() ? "an image" : wish_.tags.front()), true});
        return id;
    }

private:
    struct StagePlan {
        std::string name;
        std::vector<Instruction> instructions;  // the first is FROM
        std::optional<Stage> made;
    };

    // Puts the instruction's place in front of an error. One from an earlier stage has its own already.
    Result<> placed(const Instruction& instruction, Result<> outcome) const {
        if (!outcome && !outcome.error().message.starts_with(wish_.dockerfile + ':'))
            outcome.error().message.insert(0, fmt::format("{}:{}: ", wish_.dockerfile, instruction.line));
        return outcome;
    }

    Result<> cut_into_stages(std::string_view text) {
        auto instructions = parse_dockerfile(text);
        if (escape_of_dockerfile(text) != '\\')
            instructions = fail("line 1: only the backslash can be the escape character");
        if (!instructions) return fail("{}: {}", wish_.dockerfile, instructions.error().message);
        for (const char* kind : {"BUILD", "TARGET"}) {
            globals_[fmt::format("{}OS", kind)] = "linux";
            globals_[fmt::format("{}ARCH", kind)] = this_architecture();
            globals_[fmt::format("{}PLATFORM", kind)] = "linux/" + this_architecture();
        }
        for (const auto& instruction : *instructions) {
            if (instruction.keyword == "FROM") {
                const auto words = quoted_words(instruction.rest);
                plans_.push_back({words.size() == 3 ? lower_case(words[2]) : ""});
            }
            if (!plans_.empty()) {
                plans_.back().instructions.push_back(instruction);
            } else {
                TRY(placed(instruction, instruction.keyword == "ARG"
                                            ? declare(instruction, globals_, BuildVariables(globals_))
                                            : fail("only ARG can come before FROM")));
            }
        }
        if (plans_.empty()) return fail("{} has no FROM", wish_.dockerfile);
        if (instructions->size() <= most_instructions && plans_.size() <= most_stages) return {};
        return reject(status::forbidden, "a build can have {} instructions and {} stages at most", most_instructions,
                      most_stages);
    }

    Result<> declare(const Instruction& instruction, BuildVariables& arguments, const BuildVariables& variables) {
        for (const auto& word : quoted_words(instruction.rest)) {
            const std::string name(cut(word, '=').first);
            if (wish_.arguments.contains(name)) {
                arguments[name] = wish_.arguments.at(name);
            } else if (contains(word, '=')) {
                arguments[name] = TRY(expand_word(cut(word, '=').second, variables));
            } else if (globals_.contains(name)) {
                arguments[name] = globals_[name];
            }
        }
        return {};
    }

    [[nodiscard]] std::optional<std::size_t> stage_named(const std::string& name, std::size_t before) const {
        for (std::size_t index = 0; index < before; ++index) {
            if (!name.empty() && (plans_[index].name == lower_case(name) || name == std::to_string(index)))
                return index;
        }
        return std::nullopt;
    }

    Result<Image> found_or_pulled(const std::string& name) {
        auto image = site_.images.find(name);
        if (image || image.error().code != status::not_found) return image;
        TRY(site_.say(fmt::format("Pulling {}\n", name)));
        auto progress = TRY(site_.images.pull(TRY(ImageName::parse(name)), site_.subject));
        progress.give_up_with(site_.client, {});
        const auto head = TRY(Engine::await_head(progress, "POST"));
        if (head.status >= status::bad_request) TRY(Engine::read_answer(progress, head));
        std::string problem;
        Records lines('\n',
                      [&](std::string_view line) { problem += text_at(parse_json(line).value_or(Json()), "/error"); });
        TRY(gateway::read_body(progress, head.body, gateway::never, [&](std::string_view piece) -> Result<> {
            lines.feed(piece);
            return {};
        }));
        if (!problem.empty()) return fail("{}", problem);
        return site_.images.find(ImageName::parse(name)->str());
    }

    // Takes the name of an earlier stage, or of an image.
    Result<Stage> base_named(const std::string& name, std::size_t index) {
        if (const auto earlier = stage_named(name, index)) {
            const auto stage = TRY(built(*earlier));
            return Stage{stage.layer, ImageSettings(stage.settings.config()), stage.arguments};
        }
        const auto image = name == "scratch" ? Image{{}, TRY(site_.engine.relay_image())} : TRY(found_or_pulled(name));
        Stage stage{image.engines_id, ImageSettings(object_at(image.facts, "/Config"))};
        if (!stage.variables().contains("PATH")) stage.settings.set_variable("PATH", usual_path);
        return stage;
    }

    Result<> begin(const Instruction& from, std::size_t index, std::optional<Stage>& stage) {
        TRY(from.allow_flags("platform"));
        TRY(check_platform(TRY(expand_word(from.flag("platform").value_or(""), globals_))));
        const auto words = TRY(expanded_words(from, globals_));
        if (words.size() != 1 && (words.size() != 3 || lower_case(words[1]) != "as"))
            return fail("FROM takes IMAGE [AS NAME]");
        stage = TRY(base_named(words[0], index));
        for (const auto& trigger : stage->settings.take_triggers()) {
            for (const auto& instruction : TRY(parse_dockerfile(trigger))) TRY(follow(instruction, index, *stage));
        }
        return {};
    }

    // Only the stages that the target needs are built.
    Result<Stage> built(std::size_t index) {
        auto& [name, instructions, stage] = plans_[index];
        if (stage) return *stage;
        for (const auto& instruction : instructions) {
            TRY(site_.say(fmt::format("Step {}: {} {}\n", ++steps_, instruction.keyword, instruction.rest)));
            TRY(placed(instruction, stage ? follow(instruction, index, *stage) : begin(instruction, index, stage)));
        }
        if (!stage->waiting.empty()) TRY(make_layer(*stage, false, {}));
        return *stage;
    }

    Result<> follow(const Instruction& instruction, std::size_t index, Stage& stage) {
        const auto& keyword = instruction.keyword;
        if (keyword == "ARG") return declare(instruction, stage.arguments, stage.variables());
        if (keyword == "RUN") return run_command(instruction, stage);
        if (keyword == "COPY" || keyword == "ADD") return copy(instruction, index, stage);
        TRY(stage.settings.apply(instruction, stage.variables()));
        if (keyword == "WORKDIR") make_folder(instruction, stage, stage.settings.folder());
        return {};
    }

    void make_later(const Instruction& instruction, Stage& stage, std::function<Result<>(const Workbench&)> change) {
        stage.waiting.emplace_back([this, instruction, act = std::move(change)](const Workbench& bench) {
            return placed(instruction, act(bench));
        });
    }

    void make_folder(const Instruction& instruction, Stage& stage, const Path& folder) {
        stage.note({"folder", folder.str(), stage.settings.user()});
        make_later(instruction, stage, [folder, user = stage.settings.user()](const Workbench& bench) -> Result<> {
            return bench.put(folder, TRY(bench.owner_named(user)), {});
        });
    }

    static Result<CopyTarget> target_of(const Instruction& instruction, const std::string& word, const Stage& stage) {
        const auto variables = stage.variables();
        CopyTarget target{(word.starts_with('/') ? Path(word) : stage.settings.folder() / word).normal(),
                          word.ends_with('/') || word.ends_with("/.") || word == "."};
        if (const auto owner = instruction.flag("chown")) target.owner = TRY(expand_word(*owner, variables));
        if (const auto given = instruction.flag("chmod")) {
            const auto digits = TRY(expand_word(*given, variables));
            const auto* const end = digits.data() + digits.size();
            if (digits.empty() || std::from_chars(digits.data(), end, target.mode.emplace(), 8).ptr != end ||
                *target.mode > 07777)
                return fail("--chmod takes a number such as 755");
        }
        return target;
    }

    Result<> copy(const Instruction& instruction, std::size_t index, Stage& stage) {
        const bool adds = instruction.keyword == "ADD";
        TRY(instruction.allow_flags(adds ? "chown chmod link" : "from chown chmod link"));
        const auto variables = stage.variables();
        auto words = TRY(expanded_words(instruction, variables));
        if (words.size() < 2) return fail("{} takes sources and a destination", instruction.keyword);
        const auto target = TRY(target_of(instruction, words.back(), stage));
        stage.note(
            {"copy", target.path.str(), target.owner.value_or("-"), std::to_string(target.mode.value_or(010000))});
        stage.note(words);
        words.pop_back();
        if (const auto from = instruction.flag("from")) {
            const auto layer = TRY(base_named(TRY(expand_word(*from, variables)), index)).layer;
            stage.note({layer});
            make_later(instruction, stage, [this, layer, words, target](const Workbench& bench) -> Result<> {
                const auto other = TRY(Workbench::make(site_.engine, layer));
                std::vector<CopySource> sources;
                for (const auto& word : words) append(sources, TRY(sources_in_image(*other, word)));
                return copy_into(bench, std::move(sources), target);
            });
            return {};
        }
        std::vector<CopySource> sources;
        for (const auto& word : words) {
            if (adds && (mentions(word, "://") || word.starts_with("git@")))
                return reject(status::forbidden, "a task's build cannot ADD a URL. Download it with RUN");
            if (!word.starts_with("<<")) append(sources, TRY(sources_in_context(context_, word, adds)));
        }
        for (const auto& [name, text, expands] : instruction.documents)
            sources.push_back(source_of_text(name, expands ? TRY(expand_document(text, variables)) : text, 0644));
        stage.note({digest_of_sources(sources)});
        make_later(instruction, stage,
                   [sources, target](const Workbench& bench) { return copy_into(bench, sources, target); });
        return {};
    }

    // A cache and a tmpfs become plain folders. A secret or an agent that is not required is simply absent.
    Result<> take_mount(const Instruction& instruction, Stage& stage, const std::string& text) {
        std::map<std::string_view, std::string_view> fields{{"type", "bind"}};
        for (const auto field : split(text, ',')) fields[cut(field, '=').first] = cut(field, '=').second;
        const auto type = fields["type"];
        if ((type == "secret" || type == "ssh") && (!fields.contains("required") || fields["required"] == "false"))
            return {};
        if ((type != "cache" && type != "tmpfs") || fields.contains("from"))
            return reject(status::forbidden, "a task's build cannot have a mount of the type {}. Use COPY", type);
        const Path folder = fmt::format("{}{}{}", fields["target"], fields["dst"], fields["destination"]);
        make_folder(instruction, stage, (folder.is_absolute() ? folder : stage.settings.folder() / folder).normal());
        return {};
    }

    Result<> run_command(const Instruction& instruction, Stage& stage) {
        TRY(instruction.allow_flags("mount network"));
        const auto variables = stage.variables();
        for (const auto& [name, value] : instruction.flags) {
            if (name == "mount") TRY(take_mount(instruction, stage, TRY(expand_word(value, variables))));
        }
        auto command = stage.settings.command_of(instruction);
        Strings environment;
        for (const auto& [name, value] : variables) environment.push_back(fmt::format("{}={}", name, value));
        const bool has_network =
            wish_.has_network && instruction.flag("network") != "none" && !site_.engine.settings().has_own_kernel;
        stage.note(command);
        stage.note(environment);
        stage.note({"run", stage.settings.user(), stage.settings.folder().str(), has_network ? "online" : ""});
        return make_layer(stage, has_network, [&](const Workbench& bench) -> Result<> {
            // The relay's folder is a volume, so nothing there becomes part of the image.
            const auto place = [&](const char* name, std::string text) -> Result<std::string> {
                const auto source = source_of_text(name, std::move(text), 0755);
                TRY(bench.put(relay_folder, {}, source.entries));
                return (Path(relay_folder) / name).str();
            };
            if (!instruction.documents.empty() && command.back().starts_with("#!"))
                command = {TRY(place("script", command.back()))};
            const auto trusted = has_network ? TRY(site_.shared.authorities()) : protocol::TaskAuthorities{};
            const auto bundle = trusted.bundle.empty() ? "" : TRY(place("authorities.pem", trusted.bundle));
            for (const auto& name : trusted.variables) {
                if (!variables.contains(name)) environment.push_back(fmt::format("{}={}", name, bundle));
            }
            const auto status = TRY(bench.run(boost::json::object{{"Cmd", to_json(command)},
                                                                  {"Env", to_json(environment)},
                                                                  {"User", stage.settings.user()},
                                                                  {"WorkingDir", stage.settings.folder().str()},
                                                                  {"AttachStdout", true},
                                                                  {"AttachStderr", true}},
                                              site_.say, site_.client));
            if (status != 0) return fail("The command '{}' returned a non-zero code: {}", join(command, " "), status);
            return {};
        });
    }

    Result<> make_layer(Stage& stage, bool has_network, const std::function<Result<>(const Workbench&)>& last_step) {
        const auto changes = std::exchange(stage.waiting, {});
        if (const auto cached = wish_.uses_cache ? site_.images.cached_layer(stage.history) : std::nullopt) {
            stage.history = stage.layer = *cached;
            return site_.say(" ---> Using cache\n");
        }
        if (has_network && !network_) network_ = TRY(BuildNetwork::open(site_.engine, site_.networks));
        const auto bench = TRY(Workbench::make(site_.engine, stage.layer, has_network ? network_->holder() : ""));
        for (const auto& change : changes) TRY(change(*bench));
        if (last_step) TRY(last_step(*bench));
        stage.history = stage.layer = TRY(site_.images.commit_layer(bench->id(), stage.history));
        return {};
    }

    const BuildWish& wish_;
    const Archive& context_;
    const BuildSite& site_;
    BuildVariables globals_;
    std::vector<StagePlan> plans_;
    unsigned steps_ = 0;
    std::unique_ptr<BuildNetwork> network_;
};

}  // namespace

Result<BuildWish> BuildWish::of(const Call& call) {
    if (call.value_of("version") == "2")
        return reject(status::forbidden, "a task cannot use BuildKit. Build with DOCKER_BUILDKIT=0");
    if (!call.value_of("remote").empty())
        return reject(status::forbidden, "the engine would fetch that context on the host. Build from a folder");
    TRY(check_platform(call.value_of("platform")));
    BuildWish wish{quoted_words(call.value_of("t")),
                   call.value_of("dockerfile"),
                   call.value_of("target"),
                   variables_in(call.value_of("buildargs")),
                   variables_in(call.value_of("labels")),
                   call.is_on("q"),
                   !call.is_on("nocache"),
                   call.value_of("networkmode") != "none"};
    if (wish.dockerfile.empty()) wish.dockerfile = "Dockerfile";
    for (const auto& tag : wish.tags) TRY(check_image(tag));
    return wish;
}

Result<std::string> build_image(const BuildWish& wish, const Archive& context, const BuildSite& site) {
    return Build(wish, context, site).run();
}

}  // namespace berm::docker
