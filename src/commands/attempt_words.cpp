#include "commands/attempt_words.hpp"

#include "commands/parser.hpp"

namespace berm::cli {
namespace {

// As a shell would cut the text, but with nothing expanded.
Result<Strings> quoted_words(std::string_view text) {
    Strings words;
    bool is_in_word = false;
    bool is_escaped = false;
    char quote = 0;
    for (const char letter : text) {
        if (quote == 0 && !is_escaped && std::isspace(static_cast<unsigned char>(letter)) != 0) {
            is_in_word = false;
            continue;
        }
        if (!std::exchange(is_in_word, true)) words.emplace_back();
        if (std::exchange(is_escaped, false)) {
            if (quote != 0 && !contains(std::string_view("\"\\$`"), letter)) words.back() += '\\';
            words.back() += letter;
        } else if (letter == '\\' && quote != '\'') {
            is_escaped = true;
        } else if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
            quote = quote == 0 ? letter : '\0';
        } else {
            words.back() += letter;
        }
    }
    if (quote != 0 || is_escaped) return fail("it ends inside a quote, or with a backslash. Quote it as for a shell");
    return words;
}

}  // namespace

Result<Arguments> parse_attempt(std::string_view text) {
    constexpr std::string_view form = "Give an agent, its settings and its arguments, as in \"codex -- --model NAME\"";
    const Command loop{.name = "loop",
                       .tasks = TaskWords::agent,
                       .command = CommandWords::optional,
                       .sandbox = SandboxUse::judges,
                       .has_project = false};
    const auto own = parse_arguments(loop, TRY(quoted_words(text))).value_or(std::nullopt);
    if (!own || own->tasks.size() > 1) return fail("it has words that berm does not know. {}", form);
    auto others = own->sandbox;
    Strings allowed;
    for (const auto* spec : {&setting::local_model, &setting::model_url, &setting::model_key, &setting::cloud,
                             &setting::allow, &setting::secrets, &setting::host_ports, &setting::mcp}) {
        others.remove(*spec);
        allowed.push_back(fmt::format("--{}", spec->name));
    }
    if (!others.values().empty()) {
        return fail("--{} is for all attempts alike, so give it to the loop. One attempt may have its own {}",
                    others.values().begin()->first, join(allowed, ", "));
    }
    TRY(Settings::checked(own->sandbox));
    return *own;
}

}  // namespace berm::cli
