#include "helpers/review/scan/inspector.hpp"

#include <fcntl.h>

#include <climits>
#include <set>

#include "helpers/review/auto_run.hpp"
#include "helpers/review/change/document.hpp"
#include "helpers/review/change/source.hpp"
#include "helpers/review/hidden_text.hpp"
#include "helpers/review/scan/words.hpp"

namespace berm::review::scan {
namespace {

constexpr std::size_t most_link_steps = 8;
// With more matches of one rule than this, all of the file is taken for code.
constexpr std::size_t most_commands = 50;

std::string kind_of(const AutoRun& auto_run) {
    const bool sets_up = auto_run.by == AutoRun::By::installing || auto_run.by == AutoRun::By::git_hook;
    return sets_up ? "setup-hook" : "auto-run";
}

std::vector<std::string_view> words_of_command(std::string_view command) {
    return change::words_of(command, " \t\r\n\"'`;&|()<>=,");
}

}  // namespace

// What a path's name makes of a file.
struct Inspector::Role {
    std::optional<AutoRun> auto_run;
    std::vector<const Rule*> rules;
    bool is_document = false;

    [[nodiscard]] bool instructs() const { return auto_run && auto_run->by == AutoRun::By::agent_instructions; }
    [[nodiscard]] bool may_run() const { return (auto_run && !instructs()) || !rules.empty(); }
    [[nodiscard]] bool is_special() const { return auto_run || !rules.empty() || is_document; }
};

struct Inspector::File {
    Path path;
    std::string_view text;
};

Inspector::Role Inspector::role_of(const Path& path) const {
    Role role{.auto_run = runs_by_itself(path), .is_document = rules_.documents.is_in(path.str())};
    if (!rules_.named_files.is_in(path.str())) return role;
    for (const auto& rule : rules_.for_named_files) {
        if (rule.files.is_in(path.str())) role.rules.push_back(&rule);
    }
    return role;
}

std::optional<Contents> Inspector::read(const Path& path, Reader::Expect expect) {
    const auto contents = reader_.read(path, expect);
    if (!contents) {
        gathered_.add({"unread", Severity::ask, path, why_unread(contents.error())});
        return std::nullopt;
    }
    if (contents->is_cut) {
        gathered_.add({"unread", expect == Reader::Expect::text ? Severity::ask : Severity::note, path,
                       fmt::format("only its first {}M were read", most_bytes >> 20U)});
    }
    return *contents;
}

void Inspector::inspect(const Path& path) {
    auto role = role_of(path);
    // Folders of hooks hold archives and pictures too, and PyTorch gives its weights the ending of Python's path files.
    const bool is_text = role.is_document || !role.rules.empty();
    const auto contents = read(path, is_text ? Reader::Expect::text : Reader::Expect::anything);
    if (!contents) return;
    if (contents->is_binary) gathered_.add_binary();
    if (contents->is_binary && path.str().ends_with(".pth")) role.auto_run.reset();
    if (contents->is_cut && role.auto_run)
        gathered_.add({"unread", Severity::ask, path, "it runs by itself, and is too large to check"});

    for (auto& finding : check_words(rules_.for_any_file, path, contents->text, contents->is_binary))
        gathered_.add(std::move(finding));
    const bool is_name_suspect = next_suspect_place(path.str(), 0) != std::string_view::npos;
    if (const auto name = is_name_suspect ? find_hidden_text(path.str()) : std::nullopt)
        gathered_.add({"hidden-text", Severity::ask, path, "its name has " + name->description});
    if (role.is_special()) check_role({path, contents->text}, role);
    if (contents->undecoded.empty()) return;
    for (auto& finding : check_words(rules_.for_any_file, path, contents->undecoded, true))
        gathered_.add(std::move(finding));
    std::erase_if(role.rules, [](const Rule* rule) { return static_cast<bool>(rule->key); });
    check_role({path, contents->undecoded}, role);
}

// The target is worked out from the links' text, so that nothing but a listed file is ever opened.
std::optional<Path> Inspector::target_of(const Path& link) const {
    auto path = link;
    for (std::size_t step = 0; step < most_link_steps; ++step) {
        const auto folder = open_beneath(top_, path.parent(), O_PATH | O_DIRECTORY);
        const Path text = folder ? read_link(*folder, path.name()).value_or("/") : "/";
        // After a folder that is itself a link, ".." leads elsewhere than it seems to.
        if (text.is_absolute() || (text.normal() != text && "./" + text.normal().str() != text.str())) break;
        path = (path.parent() / text).normal();
        if (listing_.has_file(path)) return path;
    }
    return std::nullopt;
}

void Inspector::inspect_link(const Path& path) {
    const auto role = role_of(path);
    const bool may_run = role.may_run() || holds_what_runs(path.name());
    if (!role.is_special() && !may_run) return;
    if (const auto target = target_of(path)) {
        if (const auto contents = read(*target, Reader::Expect::text)) check_role({path, contents->text}, role);
        return;
    }
    gathered_.add({"unread", may_run ? Severity::ask : Severity::note, path,
                   "a link, which was not followed, to " + excerpt(read_link(top_, path.str()).value_or("?"))});
}

void Inspector::inspect_git_file(const GitFile& file) {
    const auto status = status_of(top_, file.path.str()).value_or(FileStatus{});
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) return;  // the listing has reported it
    const auto contents = read(target_of(file.path).value_or(file.path), Reader::Expect::text);
    if (!contents) return;
    if (file.role == GitFile::Role::hook) {
        gathered_.add({"auto-run", Severity::note, file.path, "an installed hook, which git runs"});
        return check_code({file.path, contents->text}, "auto-run");
    }
    std::vector<const Rule*> rules;
    rules.reserve(rules_.for_git_configuration.size());
    for (const auto& rule : rules_.for_git_configuration) rules.push_back(&rule);
    check_settings({file.path, contents->text}, Format::git, rules);
}

void Inspector::inspect_called_scripts() {
    for (const auto& [script, call] : gathered_.calls()) {
        const auto contents = read(script, Reader::Expect::anything);
        const auto preface = fmt::format("{} runs it, and ", call.caller);
        if (contents && (contents->is_binary || contents->is_cut))
            gathered_.add({call.kind, Severity::ask, script, preface + "it is binary or too large to check"});
        if (contents) check_code({script, contents->text}, call.kind, preface);
    }
}

void Inspector::check_role(const File& file, const Role& role) {
    if (role.is_document || role.instructs()) {
        for (const auto& [rule, text] : rules_.for_documents.matches_in(file.text))
            gathered_.add({rule->kind, rule->severity, file.path, fmt::format("{}: {}", rule->says, excerpt(text)),
                           line_of(text, file.text)});
    }
    std::vector<const Rule*> keyed;
    std::optional<std::string> runs_as;
    for (const auto* rule : role.rules) {
        if (rule->key) {
            keyed.push_back(rule);
            continue;
        }
        const auto matches =
            matches_of(*rule, file.text, 0, file.text.size(), rule->runs == Rule::Runs::match ? most_commands : 1);
        change::LineCounter lines(file.text);
        for (const auto& match : matches) {
            const auto line = lines.line_at(match.text.begin() - file.text.begin());
            report_match(file, *rule, {.value = std::string(match.text), .line = line});
        }
        if (matches.size() == most_commands) runs_as = rule->kind;
        if (!rule->text) gathered_.add({rule->kind, rule->severity, file.path, rule->says});
        if (rule->runs == Rule::Runs::file && (!rule->text || !matches.empty())) runs_as = rule->kind;
    }
    const auto format =
        lower_case(file.path.name()).ends_with(".toml") || file.path.name() == "config" ? Format::toml : Format::json;
    const bool is_explained = !keyed.empty() && check_settings(file, format, keyed);
    if (role.auto_run && !is_explained)
        gathered_.add({kind_of(*role.auto_run), Severity::note, file.path, std::string(role.auto_run->words)});
    // A settings file also names commands in order to forbid them, so only its keys count.
    if (role.auto_run && !role.instructs() && keyed.empty()) runs_as = kind_of(*role.auto_run);
    if (runs_as) check_code(file, *runs_as);
    if (role.auto_run && role.auto_run->by == AutoRun::By::git_hook)
        note_calls(file, kind_of(*role.auto_run), file.text);
}

// Returns whether a rule reported any of the settings.
bool Inspector::check_settings(const File& file, Format format, const std::vector<const Rule*>& rules) {
    const auto settings = settings_of(file.text, format);
    if (!settings) {
        // The tool that reads the file may be more lenient than berm.
        gathered_.add({"unread", rules_.examples.is_in(file.path.str()) ? Severity::note : Severity::ask, file.path,
                       settings.error().message + ", so what it runs is unknown"});
        check_code(file, rules.front()->kind);
        return false;
    }
    std::map<std::string_view, const Setting*> scripts;
    for (const auto& setting : *settings) {
        if (const auto [table, name] = cut(setting.key, '/'); table == "scripts") scripts.emplace(name, &setting);
    }
    bool has_spoken = false;
    for (const auto& setting : *settings) {
        const auto rule = std::ranges::find_if(rules, [&](const Rule* one) {
            return one->key.is_in(setting.key) && (!one->value || one->value.is_in(setting.value)) &&
                   !one->unless.is_in(setting.value);
        });
        if (rule == rules.end()) continue;
        report_match(file, **rule, setting);
        has_spoken |= !(*rule)->is_quiet;
        // A hook that says `npm run build` runs that script too.
        for (std::vector waiting{&setting}; !waiting.empty();) {
            const auto* caller = waiting.back();
            waiting.pop_back();
            for (const auto word : words_of_command(caller->value)) {
                const auto script = scripts.extract(word);
                if (!script) continue;
                waiting.push_back(script.mapped());
                report_match(
                    file,
                    {.kind = (*rule)->kind, .says = "a hook runs it", .runs = Rule::Runs::match, .is_quiet = true},
                    *script.mapped());
            }
        }
    }
    return has_spoken;
}

void Inspector::report_match(const File& file, const Rule& rule, const Setting& matched) {
    const auto label = matched.key.empty() ? "" : matched.key + " = ";
    Finding finding{rule.kind, rule.severity, file.path,
                    fmt::format("{}: {}{}", rule.says, label, excerpt(matched.value)), matched.line};
    bool is_alarming = false;
    if (rule.runs == Rule::Runs::match) {
        note_calls(file, rule.kind, matched.value);
        for (const auto& alarm : rules_.alarms) {
            if (alarm.severity >= finding.severity || !alarm.applies_to(rule.kind)) continue;
            const auto found = matches_of(alarm, matched.value, 0, matched.value.size(), 1);
            if (found.empty()) continue;
            // Padding must not push the alarming part out of the excerpt.
            const bool is_whole = !excerpt(matched.value).ends_with("...");
            finding.severity = alarm.severity;
            finding.message = fmt::format("{}, and {}: {}{}", rule.says, alarm.says, label,
                                          excerpt(is_whole ? matched.value : found.front().text));
            is_alarming = true;
        }
    }
    if (is_alarming || !rule.is_quiet) gathered_.add(std::move(finding));
}

void Inspector::check_code(const File& file, const std::string& kind, const std::string& preface) {
    std::set<std::uint32_t> lines;
    for (const auto& alarm : rules_.alarms) {
        if (!alarm.applies_to(kind)) continue;
        for (const auto& match :
             matches_of(alarm, file.text, 0, file.text.size(), alarm.severity == Severity::note ? 1 : most_matches)) {
            const auto line = line_of(match.text, file.text);
            if (lines.insert(line).second)
                gathered_.add({kind, alarm.severity, file.path,
                               fmt::format("{}{}: {}", preface, alarm.says, excerpt(match.text)), line});
        }
    }
}

void Inspector::note_calls(const File& file, const std::string& kind, std::string_view command) {
    const auto folder = file.path.parent();
    for (auto word : words_of_command(command)) {
        // A variable before a path most often holds the project's folder.
        if (word.starts_with('$') || word.starts_with('/')) word = cut(word, '/').second;
        if (word.empty() || word.size() > NAME_MAX) continue;
        // Settings in a folder such as .vscode name files from the folder above.
        for (const auto& base : {folder, folder.name().starts_with('.') ? folder.parent() : folder}) {
            for (const char* ending : {"", ".js"}) {
                const auto script = (base / (std::string(word) + ending)).normal();
                if (listing_.has_file(script) && !rules_.data.is_in(script.str()) && script != file.path)
                    gathered_.add_call(script, {file.path, kind});
            }
        }
    }
}

}  // namespace berm::review::scan
