#include "task/launch/setup.hpp"

#include "agents/secret_text.hpp"
#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"
#include "boundary/network_policy.hpp"
#include "boundary/view/toolchains.hpp"
#include "git/merging.hpp"
#include "planner/mirrors.hpp"
#include "planner/network_options.hpp"
#include "settings/path_presets.hpp"
#include "task/devcontainer/create_commands.hpp"
#include "task/launch/image.hpp"
#include "task/launch/setup_question.hpp"
#include "task/launch/shell_line.hpp"
#include "task/services/failure.hpp"
#include "task/tools/tools.hpp"

namespace berm {
namespace {

// Earlier layers have no recording, and no list of the folders that setup read.
constexpr const char* layer_format = "2";

// Plain values only. Whatever comes from the host's environment or from a file may be a key.
Strings harmless_variables(const Settings& settings) {
    auto entries = settings.env;
    std::erase_if(entries, [](const std::string& entry) {
        const auto [name, value] = cut(entry, '=');
        return !contains(entry, '=') || agents::names_secret(name) || agents::holds_secret(value);
    });
    return entries;
}

Strings copied_toolchains(const Settings& settings) {
    const auto search_path = environment_variable("PATH");
    auto copies = settings.copy;
    std::erase_if(copies, [&](const Path& copy) {
        return std::ranges::none_of(split(search_path, ':'), [&](const Path& entry) { return copy.contains(entry); });
    });
    return copies;
}

// Commits that none of the user's own refs holds may be a task's, as with `--from agent/NAME`. Returns the user's
// commit that they build on, or `start` itself.
Result<ObjectId> users_part_of(const Git& git, const ObjectId& start) {
    const auto head = TRY(find_commit(git, "HEAD"));
    Strings words{"rev-list", "--boundary", start.str(), "--not", "--glob=refs/stash*"};
    append(words, users_refs_arguments());
    if (head) words.push_back(head->str());
    const auto listed = TRY(git.run(words));
    for (const auto line : split(listed, '\n')) {
        if (line.starts_with('-')) return ObjectId::parse(line.substr(1));
    }
    if (listed.empty()) return start;
    if (!head) return fail("setup needs a commit of your own to compare {} with. Check a branch out", start.brief());
    return *head;
}

class Setup {
public:
    Setup(const TaskContext& context, ObjectId start)
        : context_(context),
          settings_(context.configuration.settings),
          git_(context.repository.git),
          start_(std::move(start)),
          command_(settings_.setup.value_or("")),
          words_(words_of_command(command_)) {
        if (const auto& file = context.configuration.devcontainer; file && file->setup == command_) creating_ = &*file;
    }

    Result<LayerId> layer_for(const ObjectId& commit, SetupFor use) {
        const auto& tier =
            *TRY(context_.project.tiers.pick(settings_, context_.project.host.data, context_.task.record.isolation));
        const auto inputs = input_globs();
        const auto is_input = [&](const Change& change) {
            return change.mode == gitlink_mode || inputs.match(change.path);
        };
        const auto listed = TRY(layers_.remember(
            fmt::format("inputs_{}-{}", digest_of(inputs.lines()), start_), [&]() -> Result<std::string> {
                std::string text;
                for (const auto& file : TRY(files_of(git_, start_))) {
                    if (is_input(file)) text += fmt::format("{} {}", file.object, file.path) + '\0';
                }
                return text;
            }));
        sandbox_options_ = downloads_only(settings_, registries_for(listed))
                               // Only for fetching, and only where the task itself may fetch.
                               .add(setting::allow_git, settings_.allow_git)
                               .add(setting::allow_git, settings_.allow_git_push)
                               .add(setting::env, harmless_variables(settings_))
                               .add(setting::copy, copied_toolchains(settings_));
        key_ = policy_of(sandbox_options_);
        append(key_, {listed, layer_format});
        // The recording and the layer's home name the user's mirrors.
        for (const auto& word : sandbox_options_.all(setting::allow_read)) {
            if (!word.starts_with('@')) continue;
            const auto mirrors = TRY(find_mirrors(lower_case(word.substr(1)), context_.project.host.home));
            for (const auto& url : mirrors.urls) key_.push_back(url.str());
            for (const auto& file : mirrors.home_files) key_.push_back(file.content);
        }
        append(key_, TRY(services::provide(context_.project, context_.repository, context_.configuration, tier)).key());
        if (const auto image = TRY(ensure_image(context_.project, context_.repository, context_.configuration, tier)))
            append(key_, image->is_remote() ? Strings{image->name} : names_of(image->layers));
        if (const auto& devcontainer = context_.configuration.devcontainer) append(key_, devcontainer->environment);
        // Each task must see for itself what setup does with the decoys.
        if (settings_.untrusted) key_.push_back(rfc3339(context_.task.record.created));

        if (!std::ranges::any_of(TRY(changes_between(git_, start_, commit)), is_input)) {
            auto id = TRY(layer_of_start(use));
            if (use == SetupFor::work || !is_stale_for(layers_.path_of(id), context_.repository, commit, use))
                return id;
        }
        return layer_of_result(commit, use);
    }

private:
    [[nodiscard]] std::string family(std::string_view use, const Strings& key) const {
        return fmt::format("setup_{}_{}-{}", use, digest_of({context_.repository.top.str()}), digest_of(key));
    }

    using RootTest = std::function<bool(const Path&, bool)>;

    struct Job {
        LayerId id;
        ObjectId source;
        RequestReplay replay;
        RootTest is_planted;
    };

    Result<LayerId> layer_of_start(SetupFor use) {
        const auto tree = TRY(tree_of(git_, start_)).str();
        auto key = key_;
        if (context_.task.record.start_is_foreign || settings_.untrusted) key.push_back(tree);
        for (const auto& id : layers_.in_slot(family("start", key))) {
            if (!is_stale_for(layers_.path_of(id), context_.repository, start_, use) && layers_.has(id)) return id;
        }
        return ensure({family("start", key) + digest_of({tree}), start_, {RequestReplay::Mode::record}});
    }

    // This layer serves one tree alone, or a task could leave a rigged one for a later verification or another task.
    Result<LayerId> layer_of_result(const ObjectId& commit, SetupFor use) {
        const auto& top = context_.repository.top;
        const std::array guarded{frozen_by(settings_, top), tests_by(settings_, top), held_out_by(settings_, top)};
        auto key = key_;
        key.push_back(TRY(tree_of(git_, commit)).str());
        for (const auto& globs : guarded) key.push_back(digest_of(globs.lines()));
        // What setup could not fetch before, it may now.
        key.push_back(digest_of(own_permissions()));
        Job job{family("result", key), commit, {RequestReplay::Mode::replay}};
        if (layers_.has(job.id)) return job.id;

        for (const auto& word : own_permissions()) append(job.replay.exempt.rules, TRY(rules_of(word)));
        // Where the start's setup fails, nothing is recorded and nothing is usual.
        const auto honest = layer_of_start(use);
        if (!honest && honest.error().code != setup_failed) return Failure(honest.error());
        if (honest) job.replay.recording = TRY(read_file(layers_.path_of(*honest) / "requests"));
        const auto usual = honest ? roots_of_setup(layers_.path_of(*honest)) : std::vector<Path>{};
        const auto around_held_out = TRY(folders_around(guarded.back(), commit));
        // The task may have changed what setup runs, which could then plant a file among the tests.
        job.is_planted = [&](const Path& root, bool is_folder) {
            const auto covers = [&](const Globs& globs) { return globs.match(root, is_folder).has_value(); };
            return (std::ranges::any_of(guarded, covers) || around_held_out.contains(root)) && !contains(usual, root);
        };
        auto layer = ensure(job);
        if (layer || layer.error().code != setup_failed || !refused_) return layer;

        const auto [preset, request] = *std::exchange(refused_, {});
        if (!settings_.untrusted && !contains(own_permissions(), preset) &&
            approve_for_setup(context_, preset, request))
            return layer_of_result(commit, use);
        const auto [outcome, output] = cut(layer.error().message, '\n');
        return Failure(Error{fmt::format("{}, as it needs more from {} than the start's did ({})\n{}", outcome, preset,
                                         remedy_for(preset), output),
                             setup_failed});
    }

    // Setup does not have held-out files, so it can make a whole folder in the place of theirs.
    [[nodiscard]] Result<std::set<Path>> folders_around(const Globs& held_out, const ObjectId& commit) const {
        std::set<Path> folders;
        if (held_out.empty()) return folders;
        const auto add_above = [&](const Path& file) {
            for (auto path = file.parent(); !path.empty(); path = path.parent()) folders.insert(path);
        };
        for (const auto& file : TRY(files_of(git_, commit))) {
            if (held_out.match(file.path)) add_above(file.path);
        }
        // Held-out files that git does not track are in no commit.
        for (const auto& line : held_out.lines())
            add_above(line.substr(std::min(line.find_first_not_of('/'), line.size())));
        return folders;
    }

    [[nodiscard]] Result<std::vector<HostRule>> rules_of(const std::string& word) const {
        return rules_for(word, Permit::everything, context_.project.host.home, context_.repository.top);
    }

    // The hosts and presets to which the task may send its own words.
    [[nodiscard]] Strings own_permissions() const {
        auto words = presets_approved_for_setup(context_.task.record);
        for (const auto* hosts : {&settings_.allow, &settings_.allow_read, &settings_.allow_private})
            append(words, *hosts);
        return words;
    }

    [[nodiscard]] std::string remedy_for(const std::string& preset) const {
        if (context_.task.record.throwaway) return fmt::format("to allow that, add `--allow {}`", preset);
        return fmt::format("to allow that: `berm resume {} --allow {}`", context_.task.name(), preset);
    }

    struct Refused {
        std::string preset;
        std::string request;  // METHOD HOST/PATH
    };

    // Takes a line of the sandbox's summary.
    [[nodiscard]] std::optional<Refused> refusal_in(std::string_view notice) const {
        if (!notice.starts_with("refused ") || !notice.ends_with(not_recorded)) return std::nullopt;
        const auto request = cut(notice.substr(0, notice.size() - not_recorded.size() - 2), ' ').second;
        const auto host = HostPattern::parse(cut(cut(request, ' ').second, '/').first);
        for (const auto& word : host ? sandbox_options_.all(setting::allow_read) : Strings{}) {
            const NetworkRules opened{rules_of(word).value_or(std::vector<HostRule>{})};
            if (!open_ports(opened, host->host).empty()) return Refused{word, std::string(request)};
        }
        return std::nullopt;
    }

    // A login opens the user's private packages to whatever setup runs. Unless the task has them anyway, that takes a
    // command that the user chose, and their own files.
    [[nodiscard]] bool withholds(const RegistryLogin& login) const {
        const bool is_unvetted = creating_ != nullptr && !creating_->is_trusted;
        const auto opens_it = [&](const std::string& word) { return lower_case(cut(word, ':').first) == login.preset; };
        return (is_unvetted || context_.task.record.start_is_foreign) &&
               std::ranges::none_of(own_permissions(), opens_it);
    }

    Result<LayerId> ensure(const Job& job) {
        const auto turn = TRY(layers_.take_turn("setup"));
        if (!layers_.has(job.id)) TRY(run(job));
        return job.id;
    }

    [[nodiscard]] Globs input_globs() const {
        auto lines = path_preset("setup_inputs");
        for (const auto& registry : setup_registries()) append(lines, path_preset("setup." + registry + ".inputs"));
        for (const auto& word : words_) {
            if (const auto path = Path(word).normal(); !path.is_absolute() && !word.starts_with('-'))
                lines.push_back("/" + path.str());
            if (word == "make") append(lines, {"Makefile", "GNUmakefile", "*.mk"});
        }
        append(lines, settings_.setup_inputs);
        return Globs::in_project(lines, context_.repository.top);
    }

    // Chosen from the start commit, so that a task cannot open one more registry by adding a manifest.
    [[nodiscard]] Strings registries_for(std::string_view inputs_at_start) const {
        Strings wanted;
        Strings all;
        for (const auto& registry : setup_registries()) {
            const Globs marks(path_preset("setup." + registry + ".inputs"));
            const auto programs = path_preset("setup." + registry + ".programs");
            const auto is_mark = [&](std::string_view entry) {
                return marks.match(cut(entry, ' ').second).has_value();
            };
            const auto is_program = [&](const Path& word) { return contains(programs, word.name()); };
            all.push_back("@" + registry);
            if (std::ranges::any_of(split(inputs_at_start, '\0'), is_mark) || std::ranges::any_of(words_, is_program))
                wanted.push_back(all.back());
        }
        if (wanted.empty()) wanted = all;
        if (creating_ != nullptr) append(wanted, {"@apt", "@installers", "@github"});
        return wanted;
    }

    [[nodiscard]] Strings policy_of(const Options& options) const {
        const auto& top = context_.repository.top;
        const auto& host = context_.project.host;
        Strings key{command_, settings_.written.last(setting::isolation).value_or(""),
                    digest_of(hidden_by(settings_, top).lines())};
        if (settings_.root) key.emplace_back("root");
        for (const auto& [name, values] : options.values()) key.push_back(name + digest_of(values));
        for (const auto& share : find_toolchains(host, top, {host.data}, environment_variable("PATH")))
            key.push_back(share.source.str());
        append(key, tools::stamps_for_setup(context_.project, top));
        return key;
    }

    Result<> keep(const Job& job, const Path& layer) {
        TRY(note_source(layer, context_.repository, job.source));
        const auto planted = job.is_planted ? TRY(drop_roots(layer, job.is_planted)) : std::vector<Path>{};
        if (!planted.empty())
            context_.task.record.notices.push_back("setup made what is frozen or a test, which was left out: " +
                                                   some_of(names_of(planted)));
        return layers_.ensure(job.id, [&](const Path& draft) { return move_tree(layer, draft); });
    }

    // One line, since an error's other lines are the command's output.
    [[nodiscard]] std::string take_outcome(Collected& ran) const {
        if (creating_ == nullptr) return "the setup " + describe_outcome(inert(command_), ran.status);
        const auto failed = ran.status != 0 ? devcontainer::take_failed_command(*creating_, ran.output) : std::nullopt;
        return fmt::format("the devcontainer's {} {}",
                           failed ? lifecycle_keys.at(static_cast<std::size_t>(failed->stage)) : "setup",
                           describe_outcome(inert(failed ? failed->text : command_), ran.status));
    }

    Result<> run(const Job& job) {
        auto& task = context_.task;
        const auto* kept = settings_.untrusted ? "" : "; what it installs is kept for next time";
        say(creating_ != nullptr ? fmt::format("setting up with the create commands of {}{}", creating_->file, kept)
                                 : fmt::format("setting up with `{}`{}", command_, kept));
        const auto script = creating_ != nullptr ? devcontainer::script_of_create_commands(*creating_) : command_;
        const auto began = time_now();
        const auto scratch = TRY(ScratchFolder::make_in(context_.project.store.scratch()));
        auto ran =
            TRY(run_without_export(context_,
                                   {.purpose = Purpose::setup,
                                    .workspace = {.from = job.source, .carries_dependencies = false},
                                    .options = sandbox_options_,
                                    .scratch = scratch.path(),
                                    .replay = job.replay,
                                    .withholds_login = [this](const RegistryLogin& login) { return withholds(login); }},
                                   script, progress_lines()));
        if (ran.status == 0) TRY(keep(job, scratch.path() / "layer"));
        const bool never_ran = std::erase(ran.summary, services::kept_from_running) != 0;
        const auto outcome =
            never_ran ? fmt::format("setup did not run, since {}", services::kept_from_running) : take_outcome(ran);
        task.folder.log(EventKind::task, fmt::format("{} after {}", outcome, describe(time_now() - began)));
        std::string output = ran.output;
        for (const auto& notice : ran.summary) {
            const auto refused = refusal_in(notice);
            if (refused && !refused_) refused_ = refused;
            if (ran.status == 0)
                task.record.notices.push_back("in setup: " + notice +
                                              (refused ? "; " + remedy_for(refused->preset) : ""));
            output += notice + "\n";
        }
        return ran.status == 0 ? Result<>{} : Failure(Error{outcome + "\n" + output, setup_failed});
    }

    const TaskContext& context_;
    const Settings& settings_;
    const Git& git_;
    ObjectId start_;
    std::string command_;
    Strings words_;
    const Devcontainer* creating_ = nullptr;  // where the command is its create commands
    Options sandbox_options_;
    Strings key_;
    std::optional<Refused> refused_;  // the first request that could not be replayed
    LayerStore layers_ = context_.project.store.layers();
};

}  // namespace

Result<LayerId> ensure_setup(const TaskContext& context, const ObjectId& start, const ObjectId& commit, SetupFor use) {
    const auto users = context.task.record.start_is_foreign ? TRY(users_part_of(context.repository.git, start)) : start;
    // A start is always set up as it is.
    return Setup(context, users).layer_for(commit, users != start && commit == start ? SetupFor::verdict : use);
}

Error say_setup_output(const Error& error, const Configuration& configuration) {
    if (error.code != setup_failed) return error;
    const auto [outcome, output] = cut(error.message, '\n');
    say_last_lines(output);
    if (outcome.ends_with(services::kept_from_running)) return {std::string(outcome), setup_failed};
    return {
        fmt::format(
            "{}. It gets no keys, and reaches only the package registries and what --allow-read and --allow-git name{}",
            outcome, configuration.devcontainer ? ". " + advice_on(*configuration.devcontainer) : ""),
        setup_failed};
}

}  // namespace berm
