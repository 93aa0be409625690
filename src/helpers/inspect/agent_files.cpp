#include "helpers/inspect/agent_files.hpp"

#include <set>

#include "base/json.hpp"
#include "helpers/inspect/yaml_settings.hpp"
#include "toml/whole_toml.hpp"

namespace berm::inspect {
namespace {

using protocol::Mentions;
using Form = protocol::ReadAgentFile::Form;

bool is_among(std::string_view names, std::string_view word) {
    return contains(split(names, ' '), word);
}

// Cuts shell text into commands. It takes any text, and guesses where a shell would complain.
class CommandCutter {
public:
    CommandCutter(std::string_view text, Mentions& found, int depth) : rest_(text), found_(found), depth_(depth) {}

    // Returns the text after `closer`.
    std::string_view cut_until(char closer) {
        int brackets = 0;
        while (!rest_.empty()) {
            const char letter = take();
            if (letter == closer && brackets == 0 && !is_in_pattern_) break;
            if (letter == '#' && word_.empty()) {
                rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
            } else if (letter == '\'') {
                const auto [quoted, behind] = cut(rest_, '\'');
                word_ += quoted;
                rest_ = behind;
            } else if (letter == '"') {
                while (!rest_.empty() && !rest_.starts_with('"')) add(take());
                take();
            } else if (contains(std::string_view(" \t\r<>"), letter)) {
                end_word();
                if (letter == '>') is_output_ = true;
                if (letter == '>' && rest_.starts_with('&')) take();
            } else if (contains(std::string_view(";&|()\n"), letter)) {
                if (!is_in_pattern_) brackets = std::max(brackets + (letter == '(') - (letter == ')'), 0);
                separate(letter);
            } else {
                add(letter);
            }
        }
        separate('\n');
        return rest_;
    }

private:
    static constexpr int deepest = 16;

    char take() {
        if (rest_.empty()) return ' ';
        const char letter = rest_.front();
        rest_.remove_prefix(1);
        return letter;
    }

    void add(char letter) {
        if (letter == '\\') {
            if (const char escaped = take(); escaped != '\n') word_ += escaped;
        } else if (depth_ < deepest && (letter == '`' || (letter == '$' && rest_.starts_with('(')))) {
            if (letter == '$') take();
            rest_ = CommandCutter(rest_, found_, depth_ + 1).cut_until(letter == '`' ? '`' : ')');
            word_ += "${_}";
        } else {
            word_ += letter;
        }
    }

    void end_word() {
        if (!word_.empty() && !std::exchange(is_output_, false)) command_.push_back(word_);
        word_.clear();
        if (command_.size() == 3 && command_.front() == "case" && command_.back() == "in") {
            command_.clear();
            is_in_pattern_ = true;
        }
        if (command_ == Strings{"esac"}) is_in_pattern_ = false;
    }

    // The patterns of `case` and the items of an array stand where commands do, and guards list programs there.
    void separate(char letter) {
        const bool opens_array = letter == '(' && word_.ends_with('=');
        end_word();
        is_in_pattern_ || is_in_array_ ? append(found_.words, command_) : take_command();
        command_.clear();
        if (letter == ')') is_in_pattern_ = is_in_array_ = false;
        is_in_array_ = is_in_array_ || opens_array;
        is_in_pattern_ = is_in_pattern_ || (letter == ';' && rest_.starts_with(';'));
    }

    void take_command() {
        append(found_.words, command_);
        const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
        const auto first = std::ranges::find_if(command_, [&](const std::string& word) {
            return !is_option(word) && !contains(word, '=') && !parse_unsigned(word) &&
                   !is_among("if then elif else while until do ! { exec env /usr/bin/env time timeout nohup", word);
        });
        if (first == command_.end()) return;
        found_.programs.push_back(*first);
        auto name = Path(*first).name();
        const auto operand = std::find_if(first + 1, command_.end(),
                                          [&](const std::string& word) { return !is_option(word) && word != "run"; });
        if (operand == command_.end()) return;
        if (is_among("npx bunx pnpx uvx", name)) found_.packages.push_back(name + " " + *operand);
        if (is_among("curl wget", name))
            std::copy_if(operand, command_.end(), std::back_inserter(found_.addresses),
                         [](const std::string& word) { return word.starts_with("http") && mentions(word, "://"); });
        const bool is_shell = is_among("sh bash dash zsh", name);
        const auto& before = *(operand - 1);
        if (is_shell && is_option(before) && before.ends_with('c')) {
            if (depth_ < deepest) CommandCutter(*operand, found_, depth_ + 1).cut_until('\0');
        } else if (is_shell || name.starts_with("python") ||
                   is_among("source . node bun deno ruby perl php uv", name)) {
            found_.scripts.push_back(*operand);
        }
    }

    std::string_view rest_;
    Mentions& found_;
    int depth_;
    Strings command_;
    std::string word_;
    bool is_output_ = false;
    bool is_in_pattern_ = false;
    bool is_in_array_ = false;
};

// The files in which Python would look for what one line imports.
void add_python_modules(std::string_view line, std::set<std::string>& found) {
    if (!line.starts_with("import ") && !line.starts_with("from ")) return;
    std::string names(line);
    std::ranges::replace(names, ',', ' ');
    Path package;
    for (const auto name : split(cut(names, ' ').second, ' ')) {
        if (name == "import") continue;
        auto module = package;
        for (const auto part : split(name, '.')) {
            module = module / part;
            found.insert({module.str() + ".py", module.str() + "/__init__.py"});
        }
        if (line.starts_with("from ") && package.empty()) package = module;
    }
}

// Whatever looks like a path, in any language.
Strings paths_in_source(std::string_view text) {
    constexpr std::size_t most_paths = 5000;
    std::set<std::string> found;
    for (const auto whole_line : split(text, '\n')) {
        const auto line = trim(whole_line);
        if (line.starts_with('#') || line.starts_with("//") || found.size() > most_paths) continue;
        add_python_modules(line, found);
        std::string spaced(line);
        std::ranges::replace_if(
            spaced, [](char letter) { return contains(std::string_view("\t\"'`()[],;=<>|&"), letter); }, ' ');
        for (const auto word : split(spaced, ' ')) {
            if (word.find_first_of("./") == std::string_view::npos || found.size() > most_paths) continue;
            found.emplace(word);
            if (!word.starts_with("./") && !word.starts_with("../")) continue;
            for (const char* ending : {".js", ".cjs", ".mjs", ".ts", ".json", ".rb", "/index.js"})
                found.insert(std::string(word) + ending);
        }
    }
    return {found.begin(), found.end()};
}

Mentions mentions_in_script(std::string_view text, bool is_shell) {
    auto found = mentions_in_command(text.starts_with("#!") ? cut(text.substr(2), '\n').first : "");
    if (is_shell) {
        CommandCutter(text, found, 0).cut_until('\0');
    } else {
        append(found.words, paths_in_source(text));
    }
    return found;
}

void flatten(const Json& value, Strings& key, std::vector<TomlEntry>& entries) {
    const auto descend = [&](std::string name, const Json& inner) {
        key.push_back(std::move(name));
        flatten(inner, key, entries);
        key.pop_back();
    };
    if (const auto* fields = value.if_object()) {
        for (const auto& field : *fields) descend(field.key(), field.value());
    } else if (const auto* items = value.if_array()) {
        for (std::size_t at = 0; at < items->size(); ++at) descend(std::to_string(at), (*items)[at]);
    } else if (!key.empty()) {
        const auto text = value.is_string() ? text_of(value) : std::string(trim(json_line(value)));
        entries.push_back({key, 0, false, {{TomlEntry::Kind::text, text}}});
    }
}

}  // namespace

Strings imports_in(std::string_view markdown) {
    Strings found;
    bool is_fenced = false;
    for (const auto whole_line : split(markdown.substr(markdown.starts_with("\xef\xbb\xbf") ? 3 : 0), '\n')) {
        const auto line = trim(whole_line);
        if (line.starts_with("```") || line.starts_with("~~~")) is_fenced = !is_fenced;
        bool is_code = false;
        for (std::size_t at = 0; at < line.size() && !is_fenced; ++at) {
            if (line[at] == '`') is_code = !is_code && contains(line.substr(at + 1), '`');
            if (is_code || line[at] != '@' || (at > 0 && !contains(std::string_view(" \t*_(["), line[at - 1])))
                continue;
            std::string path;
            for (++at; at < line.size() && line[at] != ' ' && line[at] != '\t'; ++at) {
                if (line.substr(at).starts_with("\\ ")) ++at;
                path += line[at];
            }
            path.resize(std::min(path.find('#'), path.size()));
            path.resize(path.find_last_not_of(".,;:!?)]*_") + 1);
            if (!path.empty()) found.push_back(std::move(path));
        }
    }
    return found;
}

Mentions mentions_in_command(std::string_view command) {
    Mentions found;
    CommandCutter(command, found, 0).cut_until('\0');
    return found;
}

protocol::FromInspect read_agent_file(const protocol::ReadAgentFile& file) {
    // An agent passes over settings that it cannot parse, so those name nothing.
    protocol::TomlEntries settings;
    if (file.form == Form::toml) {
        settings.entries = parse_whole_toml(file.text, "").value_or(std::vector<TomlEntry>{});
        return settings;
    }
    if (file.form == Form::json) {
        Strings key;
        flatten(parse_edited_json(file.text).value_or(Json()), key, settings.entries);
        return settings;
    }
    if (file.form == Form::yaml || file.form == Form::header_hooks) {
        settings.entries =
            yaml_entries(file.form == Form::yaml ? std::string_view(file.text) : hooks_in_header(file.text));
        return settings;
    }
    if (file.form == Form::instructions) return Mentions{.words = imports_in(file.text)};
    if (file.form == Form::command) return mentions_in_command(file.text);
    return mentions_in_script(file.text, file.form == Form::shell_script);
}

Result<protocol::FromInspect> serve_agent_files(const protocol::InspectLink::Peer& berm,
                                                const protocol::ReadAgentFile& first) {
    berm.send(read_agent_file(first));
    while (true) berm.send(read_agent_file(TRY(berm.expect<protocol::ReadAgentFile>(protocol::for_ever))));
}

}  // namespace berm::inspect
