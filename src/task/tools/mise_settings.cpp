#include "task/tools/mise_settings.hpp"

#include "agents/secret_text.hpp"
#include "settings/env_file.hpp"
#include "task/tools/toolbox.hpp"

namespace berm::tools {
namespace {

constexpr std::array choosing_tables{"tools", "settings", "alias", "tool_alias", "plugins"};

std::string_view first_key(std::string_view text) {
    const auto rest = text.substr(std::min(text.find_first_not_of("[ \t\"'"), text.size()));
    return rest.substr(0, rest.find_first_of(".]= \t\"'"));
}

bool toggles_long_text(std::string_view line) {
    bool toggles = false;
    for (const std::string_view mark : {R"(""")", "'''"}) {
        for (auto at = line.find(mark); at != std::string_view::npos; at = line.find(mark, at + mark.size()))
            toggles = !toggles;
    }
    return toggles;
}

// NAME = "text", a number or a truth. Other forms read files or run commands, which is how secrets are fetched.
bool is_harmless_variable(std::string_view name, std::string_view value) {
    const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
    const auto plain = is_quoted ? cut(value.substr(1), value.front()).first : cut(value, ' ').first;
    return is_variable_name(name) && !value.starts_with('{') && !value.starts_with('[') && !mentions(value, "exec(") &&
           !is_secret_variable(name, plain) && !is_secret_variable("", value);
}

}  // namespace

MiseSettings screen_mise_settings(std::string_view original) {
    if (original.starts_with("\xef\xbb\xbf")) original.remove_prefix(3);
    MiseSettings settings;
    std::string_view table;
    bool is_in_long_text = false;
    bool is_in_variables = false;  // in [env] itself, and not in a table beneath it
    for (const auto whole : split(original, '\n')) {
        const auto line = trim(whole);
        const bool was_in_long_text = is_in_long_text;
        is_in_long_text = is_in_long_text != toggles_long_text(line);
        if (was_in_long_text || line.empty() || line.starts_with('#')) continue;
        const auto key = trim(cut(line, '=').first);
        const auto value = trim(cut(line, '=').second);
        const bool is_header = line.starts_with('[');
        if (is_header) table = first_key(line);
        if (is_header) is_in_variables = line.starts_with("[env]");
        const auto owner = table.empty() ? first_key(line) : table;
        if (!is_in_variables && !contains(choosing_tables, owner)) continue;

        const bool is_harmless = is_in_variables && !is_header
                                     ? is_harmless_variable(key, value)
                                     : !agents::holds_secret(line) && !has_login_in_url(line) &&
                                           !mentions(lower_case(value), "token") && !agents::names_secret(key);
        if (is_harmless && !is_in_long_text) {
            settings.text.append(line) += '\n';
        } else if (!is_header && contains(line, '=')) {
            settings.left_out.emplace_back(key.substr(0, 60));
        }
    }
    return settings;
}

}  // namespace berm::tools
