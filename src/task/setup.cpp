#include "task/setup.hpp"

#include <unistd.h>

#include <span>

#include "agents/secret_text.hpp"
#include "base/console.hpp"
#include "base/tree.hpp"
#include "config/path_presets.hpp"
#include "config/toolchains.hpp"
#include "task/image.hpp"
#include "task/shell_line.hpp"
#include "workspace/digest.hpp"
#include "workspace/history.hpp"
#include "workspace/setup_layer.hpp"

namespace berm {
namespace {

// Plain values only. Whatever comes from the host's environment or from a file may be a key.
Strings harmless_variables(const Options& options) {
    auto entries = options.all("env");
    std::erase_if(entries, [](const std::string& entry) {
        const auto [name, value] = cut(entry, '=');
        return !contains(entry, '=') || agents::names_secret(name) || agents::holds_secret(value);
    });
    return entries;
}

Strings copied_toolchains(const Options& options) {
    const auto search_path = environment_variable("PATH");
    auto copies = options.all("copy");
    std::erase_if(copies, [&](const Path& copy) {
        return std::ranges::none_of(split(search_path, ':'), [&](const Path& entry) { return copy.contains(entry); });
    });
    return copies;
}

class Setup {
public:
    Setup(const TaskContext& context, ObjectId start)
        : context_(context),
          options_(context.configuration.options),
          git_(context.repository.git),
          start_(std::move(start)),
          command_(options_.last("setup").value_or("")),
          words_(words_of_command(command_)) {}

    Result<LayerId> layer_for(const ObjectId& commit, SetupFor use) {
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
        sandbox_options_ = sandbox_options_for(listed);
        key_ = policy_of(sandbox_options_);
        key_.push_back(listed);
        if (const auto image = TRY(image_for(context_.project, context_.repository, context_.configuration)))
            append(key_, image->is_remote() ? Strings{image->name} : names_of(image->layers));
        if (const auto& devcontainer = context_.configuration.devcontainer) append(key_, devcontainer->environment);
        // Each task must see for itself what setup does with the decoys.
        if (options_.is_on("untrusted")) key_.push_back(rfc3339(context_.task.record.created));

        if (!std::ranges::any_of(TRY(changes_between(git_, start_, commit)), is_input)) {
            auto id = TRY(layer_of_start());
            if (use == SetupFor::work || !is_stale_for(layers_.path_of(id), git_, commit)) return id;
        }
        return layer_of_result(commit);
    }

private:
    [[nodiscard]] std::string family(std::string_view use, const Strings& key) const {
        return fmt::format("setup_{}_{}-{}", use, digest_of({context_.repository.top.str()}), digest_of(key));
    }

    Result<LayerId> layer_of_start() {
        const auto tree = TRY(tree_of(git_, start_)).str();
        auto key = key_;
        if (context_.task.record.start_is_foreign || options_.is_on("untrusted")) key.push_back(tree);
        for (const auto& id : layers_.in_slot(family("start", key))) {
            if (!is_stale_for(layers_.path_of(id), git_, start_) && layers_.has(id)) return id;
        }
        return ensure(family("start", key) + digest_of({tree}), start_, {});
    }

    // It serves that tree alone, or a task could leave a rigged layer for a later verification, or for another task.
    Result<LayerId> layer_of_result(const ObjectId& commit) {
        const auto frozen = frozen_by(options_, context_.repository.top);
        auto key = key_;
        append(key, {TRY(tree_of(git_, commit)).str(), digest_of(frozen.lines())});
        auto id = family("result", key);
        if (layers_.has(id)) return id;
        // The task may have changed what setup runs, which could then plant a file among the tests.
        const auto honest = frozen.empty() ? Result<LayerId>() : layer_of_start();
        if (!honest && honest.error().code != setup_failed) return Failure(honest.error());
        const auto usual = honest && !honest->empty() ? roots_of_setup(layers_.path_of(*honest)) : std::vector<Path>{};
        return ensure(id, commit, [&](const Path& root, bool is_folder) {
            return frozen.match(root, is_folder) && !contains(usual, root);
        });
    }

    using RootTest = std::function<bool(const Path&, bool)>;

    Result<LayerId> ensure(const LayerId& id, const ObjectId& source, const RootTest& is_planted) {
        const auto turn = TRY(layers_.take_turn("setup"));
        if (!layers_.has(id)) TRY(run(id, source, is_planted));
        return id;
    }

    [[nodiscard]] Globs input_globs() const {
        auto lines = path_preset("setup_inputs");
        for (const auto& registry : setup_registries()) append(lines, path_preset("setup." + registry + ".inputs"));
        for (const auto& word : words_) {
            if (const auto path = Path(word).normal(); !path.is_absolute() && !word.starts_with('-'))
                lines.push_back("/" + path.str());
            if (word == "make") append(lines, {"Makefile", "GNUmakefile", "*.mk"});
        }
        append(lines, options_.all("setup-input"));
        return Globs::in_project(lines, context_.repository.top);
    }

    // From the start, so that a task cannot open one more by adding a manifest.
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
        return wanted.empty() ? all : wanted;
    }

    [[nodiscard]] Options sandbox_options_for(std::string_view inputs_at_start) const {
        auto values = downloads_only(options_, registries_for(inputs_at_start)).values();
        values["env"] = harmless_variables(options_);
        values["copy"] = copied_toolchains(options_);
        std::erase_if(values, [](const auto& option) { return option.second.empty(); });
        return Options(values);
    }

    [[nodiscard]] Strings policy_of(const Options& options) const {
        const auto& top = context_.repository.top;
        const auto& host = context_.project.host;
        Strings key{command_, options_.last("isolation").value_or(""), digest_of(hidden_by(options_, top).lines())};
        if (options_.is_on("root")) key.emplace_back("root");
        for (const auto& [name, values] : options.values()) key.push_back(name + digest_of(values));
        for (const auto& share : find_toolchains(host, top, {host.data}, environment_variable("PATH")))
            key.push_back(share.source.str());
        return key;
    }

    Result<> run(const LayerId& id, const ObjectId& source, const RootTest& is_planted) {
        auto& task = context_.task;
        say(fmt::format("setting up with `{}`{}", command_,
                        options_.is_on("untrusted") ? "" : "; what it installs is kept for next time"));
        const auto began = time_now();
        const auto keep = [&](const Path& layer, const std::vector<Path>& beneath) -> Result<> {
            TRY(keep_untracked(layer, beneath));
            TRY(note_source(layer, source));
            const auto planted = is_planted ? TRY(drop_roots(layer, is_planted)) : std::vector<Path>{};
            if (!planted.empty())
                task.record.notices.push_back("setup made what is frozen, which was left out: " +
                                              some_of(names_of(planted)));
            return layers_.ensure(id, [&](const Path& draft) { return move_tree(layer, draft); });
        };
        const auto ran = TRY(run_aside(context_, {.purpose = Purpose::setup,
                                                  .command = command_,
                                                  .options = sandbox_options_,
                                                  .workspace = {.from = source, .carries_dependencies = false},
                                                  .keep = keep,
                                                  .on_line = progress_lines()}));
        const auto outcome = "the setup " + describe_outcome(command_, ran.status);
        task.folder.log(EventKind::task, fmt::format("{} after {}", outcome, describe(time_now() - began)));
        std::string output = ran.output;
        for (const auto& notice : ran.summary) {
            if (ran.status == 0) task.record.notices.push_back("in setup: " + notice);
            output += notice + "\n";
        }
        return ran.status == 0 ? Result<>{} : Failure(Error{outcome + "\n" + output, setup_failed});
    }

    const TaskContext& context_;
    const Options& options_;
    const Git& git_;
    ObjectId start_;
    std::string command_;
    Strings words_;
    Options sandbox_options_;
    Strings key_;
    LayerStore layers_ = context_.project.store.layers();
};

}  // namespace

Result<LayerId> ensure_setup(const TaskContext& context, const ObjectId& start, const ObjectId& commit, SetupFor use) {
    return Setup(context, start).layer_for(commit, use);
}

Error say_setup_output(const Error& error) {
    if (error.code != setup_failed) return error;
    const auto [outcome, output] = cut(error.message, '\n');
    say_last_lines(output);
    return {fmt::format("{}. It gets no keys, and reaches only the package registries and what --allow-read names",
                        outcome),
            setup_failed};
}

}  // namespace berm
