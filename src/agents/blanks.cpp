#include "agents/blanks.hpp"

#include "base/json.hpp"

namespace berm::agents {

Result<std::string> fill_in(std::string_view text, const Blanks& blanks) {
    std::string filled;
    for (auto start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
        filled += text.substr(0, start);
        const auto [blank, rest] = cut(text.substr(start + 2), '}');
        const auto form = contains(blank, ':') ? cut(blank, ':').first : "";
        const auto found = blanks.find(blank.substr(form.empty() ? 0 : form.size() + 1));
        if (found == blanks.end() || !(form.empty() || form == "json" || form == "escaped"))
            return fail("the agent's preset has ${{{}}}, which has no value there. See docs/reference/agents.md",
                        blank.substr(0, 40));
        const auto json = form.empty() ? "" : std::string(trim(json_line(to_json(found->second))));
        filled +=
            form.empty() ? found->second : json.substr(form == "json" ? 0 : 1, json.size() - (form == "json" ? 0 : 2));
        text = rest;
    }
    return filled.append(text);
}

}  // namespace berm::agents
