#include "laptop/loan/offer.hpp"

#include <cstdlib>

#include "agents/lent_context.hpp"
#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/image_name.hpp"
#include "base/process.hpp"
#include "boundary/view/copies.hpp"
#include "boundary/view/variables.hpp"
#include "commands/attempt_words.hpp"
#include "commands/options.hpp"
#include "laptop/loan/named_files.hpp"
#include "laptop/loan/trust.hpp"
#include "planner/planner.hpp"
#include "remote/lent_entry.hpp"
#include "settings/env_file.hpp"

namespace berm::laptop {
namespace {

// Those on the command line stand in place of a file's. The rig names one that cannot be read.
std::vector<Arguments> attempts_of(const Options& typed, const Settings& settings) {
    std::vector<Arguments> attempts;
    for (const auto& text :
         typed.has(setting::attempt_with) ? typed.all(setting::attempt_with) : settings.attempt_with) {
        if (auto own = cli::parse_attempt(text)) attempts.push_back(std::move(*own));
    }
    return attempts;
}

// The rig never sees it, so it cannot test guesses at a file's values.
Result<std::string> salt_of(const Call& call) {
    const auto file = lent_folder(call) / "salt";
    TRY(make_folders(file.parent(), 0700));
    if (!exists(file)) TRY(replace_file(file, random_hex(16), Durability::on_disk));
    return read_file(file);
}

class LoanMaker {
public:
    LoanMaker(Offer& offer, const Call& call, const StartNote& start, bool is_new, Settings settings)
        : offer_(offer),
          call_(call),
          loan_(offer.loans.emplace_back(start.loan, is_new)),
          typed_(start.typed),
          settings_(std::move(settings)),
          plan_(sketch_of_sandbox(call)) {
        if (plan_.project.contains(start.directory)) plan_.directory = start.directory;
        for (const auto& [name, value] : inherited_variables(plan_))
            plan_.environment.push_back(fmt::format("{}={}", name, value));
    }

    Result<> add_variables() {
        for (const Path file : settings_.env_files) {
            if (!is_missing(setting::env_files, file)) TRY(add_env_file(file));
        }
        for (const auto& entry : settings_.env) add_entry(entry);
        for (const auto& secret : settings_.secrets) {
            const std::string name(cut(secret, '@').first);
            add_variable(name);
            set_inside(name + "=berm-placeholder");
        }
        if (settings_.model_key) add_variable(*settings_.model_key);
        // The user may have typed a key in place of its name.
        std::erase_if(unset_, [](const std::string& name) { return name.size() > 32 || !is_variable_name(name); });
        if (!unset_.empty() && loan_.is_new && call_.command.runs_sandboxes())
            say(fmt::format("not set on this laptop, so {}'s own is used: {}", call_.rig, some_of(unset_)));
        return {};
    }

    Result<> add_files() {
        for (auto* paths : {&settings_.copy, &settings_.carry}) {
            const auto& spec = paths == &settings_.copy ? setting::copy : setting::carry;
            std::erase_if(*paths, [&](const std::string& path) { return is_missing(spec, path); });
        }
        // These refuse what a start on this machine would, before any of it is read.
        TRY(requested_from_project(settings_, plan_.project));
        TRY(add_copies(plan_, call_.host, settings_.copy));
        for (const auto& path : settings_.copy) TRY(add_file(setting::copy, path));
        for (const auto& path : settings_.carry) TRY(add_file(setting::carry, path));
        if (call_.is("loop") && !settings_.steps.empty()) TRY(add_file(setting::steps, settings_.steps.back()));
        const auto image = path_to_lend(setting::image, anchored_image(settings_.image.value_or(""), plan_.project));
        if (image && !is_missing(setting::image, *image)) TRY(add_file(setting::image, *image));
        if (call_.repository && !settings_.untrusted && (call_.command.runs_sandboxes() || !loan_.is_new))
            TRY(add_git_hooks());
        return add_ignored_descriptions();
    }

    Result<> add_context(const std::string& agent, const StartNotes& notes) {
        auto lent =
            TRY(agents::gather_to_lend(call_.host, settings_, agent, plan_, TRY(view_of_project(call_, settings_))));
        remote::Manifest manifest;
        for (auto& [name, value] : lent.context) manifest.set(name, std::move(value));
        loan_.contexts.push_back({agent, manifest.digest()});
        // Two loans of one call may differ in it.
        offer_.contexts.emplace(offer_.contexts.contains(agent) ? agent + " " + loan_.name : agent,
                                std::move(manifest));
        offer_.values.merge(lent.keys);
        return lent.memory.empty() ? Result<>{} : notes.note_memory(lent.memory);
    }

    // The mirror has any other devcontainer or Compose file. The rig looks for both kinds as `compose`.
    Result<> add_ignored_descriptions() {
        auto names = settings_.compose;
        if (settings_.devcontainer) names.push_back(*settings_.devcontainer);
        for (const Path name : call_.repository ? names : Strings{}) {
            const auto path = (plan_.project / name).normal();
            if (name.is_absolute() || !plan_.project.contains(path) || is_folder(path) ||
                real_path(path).value_or("") != path || !is_chosen_by_user(name))
                continue;
            if (TRY(call_.repository->git.ask({"check-ignore", "--quiet", "--", path.str()})))
                TRY(add_file(setting::compose, path));
        }
        return {};
    }

private:
    // A command on an old task may not need a file that has gone. If it does, the rig says so.
    bool is_missing(const SettingSpec& spec, const Path& path) {
        if (exists(path) || loan_.is_new || contains(call_.arguments.sandbox.all(spec), path.str())) return false;
        offer_.gone.push_back(item_for(spec, path));
        return true;
    }

    void set_inside(const std::string& entry) {
        std::erase_if(plan_.environment, [&](const auto& old) { return cut(old, '=').first == cut(entry, '=').first; });
        plan_.environment.push_back(entry);
    }

    void add_variable(const std::string& name) {
        const char* value = std::getenv(name.c_str());
        if (value != nullptr) offer_.values[name] = value;
        auto& names = value != nullptr ? loan_.variables : unset_;
        if (!contains(names, name)) names.push_back(name);
    }

    void add_entry(const std::string& entry) {
        if (contains(entry, '=')) return set_inside(entry);
        add_variable(entry);
        set_inside(entry + "=" + environment_variable(entry));
    }

    // The rig's disk gets only a digest, so that a verdict lapses when the values change.
    Result<> add_env_file(const Path& file) {
        const auto item = item_for(setting::env_files, file);
        if (contains(loan_.items, item)) return {};
        std::string text;
        for (const auto& entry : TRY(read_env_file(file))) {
            add_entry(entry);
            (text += entry) += '\0';
        }
        const remote::LentEntry stand_in{.kind = remote::LentEntry::Kind::text,
                                         .text = digest_of({TRY(salt_of(call_)), text})};
        offer_.items[item].set(file.normal().str(), stand_in.str());
        offer_.values[item] = std::move(text);
        loan_.items.push_back(item);
        return {};
    }

    void add_item(const std::string& item, NamedFiles listed) {
        for (const auto& notice : loan_.is_new ? listed.notices : Strings{}) say(notice);
        offer_.items[item] = std::move(listed.manifest);
        loan_.items.push_back(item);
    }

    Result<> add_file(const SettingSpec& spec, const Path& path) {
        const auto item = item_for(spec, path);
        if (contains(loan_.items, item)) return {};
        if (!exists(path)) return fail("--{}: {} does not exist", spec.name, path);
        add_item(item, TRY(list_named(call_, spec, path.normal(), settings_)));
        return {};
    }

    Result<> add_git_hooks() {
        const auto item = item_for_git_hooks(plan_.project);
        auto listed = TRY(list_git_hooks(call_, settings_));
        listed.manifest.empty() ? offer_.gone.push_back(item) : add_item(item, std::move(listed));
        return {};
    }

    // An untrusted berm.toml may name a devcontainer, and must not make the laptop send a file that way.
    [[nodiscard]] bool is_chosen_by_user(const Path& name) const {
        if (typed_.last(setting::devcontainer) == name.str()) return true;
        const auto& values = call_.configuration.value().values;
        return std::ranges::none_of(values, [&](const SettingValue& given) {
            return !given.trusted && given.is(setting::devcontainer) && Path(given.value) == name;
        });
    }

    Offer& offer_;
    const Call& call_;
    protocol::Loan& loan_;
    Options typed_;
    Settings settings_;
    Plan plan_;
    Strings unset_;
};

}  // namespace

Result<Strings> agents_of(const Call& call, const Settings& settings) {
    const auto& arguments = call.arguments;
    Strings agents;
    if (call.command.tasks != TaskWords::agent) return agents;
    const bool may_be_usual =
        arguments.command.empty() || (call.is("run") && arguments.options.has(cli::prompt_option));
    if (const auto own = arguments.task() || !may_be_usual ? arguments.task() : settings.agent) agents.push_back(*own);
    for (const auto& attempt : call.is("loop") ? attempts_of(arguments.options, settings) : std::vector<Arguments>{}) {
        if (attempt.task() && !contains(agents, *attempt.task())) agents.push_back(*attempt.task());
    }
    // The rig explains a word that is no agent's name.
    std::erase_if(agents, [](const std::string& name) { return !TaskName::parse(name); });
    return agents;
}

Result<Configuration> configuration_for(const Call& call, const Options& typed) {
    if (call.repository) return configure(call, *call.repository, typed);
    return Configuration::load(call.host, sketch_of_sandbox(call).project, std::nullopt,
                               Options().add(setting::untrusted, {"true"}).followed_by(typed));
}

Result<> add_loan(Offer& offer, const Call& call, const StartNotes& notes, const StartNote& start, bool is_new) {
    const auto configuration = TRY(configuration_for(call, start.typed));
    for (const auto& given : configuration.absent) offer.gone.push_back(item_for(*given.spec, given.value));
    auto written = configuration.settings.written;
    if (!is_new || call.is("loop")) {
        for (const auto& attempt : attempts_of(start.typed, configuration.settings))
            written = written.followed_by(attempt.sandbox);
    }
    LoanMaker maker(offer, call, start, is_new, Settings(written));
    TRY(maker.add_variables());
    TRY(maker.add_files());
    const bool starts_agent = is_new || (call.is("resume") && call.arguments.command.empty());
    for (const auto& agent : starts_agent ? start.agents : Strings{}) TRY(maker.add_context(agent, notes));
    if (configuration.settings.restart && !offer.values.empty() && (call.is("loop") || call.is("resume")))
        return fail(
            "--restart: the laptop's keys and variables would be gone after a restart, since the rig does not store "
            "them. Set them on {} and not here, or leave --restart out",
            call.rig);
    return {};
}

Result<> add_descriptions(Offer& offer, const Call& call, const StartNote& start) {
    return LoanMaker(offer, call, start, false, TRY(configuration_for(call, start.typed)).settings)
        .add_ignored_descriptions();
}

}  // namespace berm::laptop
