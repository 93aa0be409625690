#include "helpers/inspect/stacks/stack.hpp"

#include "toml/packed.hpp"

namespace berm::stacks {
namespace {

constexpr std::string_view stacks_text =
#include "stacks.toml.inc"
    ;

}  // namespace

const Manifest& stack_presets() {
    static const Manifest presets(unpack_toml(stacks_text));
    return presets;
}

std::string preset_list(const std::string& key) {
    auto text = stack_presets().value(key);
    std::ranges::replace(text, '\n', ' ');
    return text;
}

protocol::InstalledTools& installed_tools() {
    static protocol::InstalledTools tools;
    return tools;
}

bool is_installed(const std::string& program) {
    return contains(installed_tools().programs, program);
}

void expect_program(Stack& stack, const std::string& program) {
    if (!is_installed(program))
        stack.notices.push_back(program + " is not on PATH. Install it, or name an `image` that has it");
}

void allow_for(Stack& stack, const std::string& preset, std::string_view reason) {
    add_once(stack.allow, preset);
    stack.notices.push_back(fmt::format("downloads from {} are allowed, since {}", preset, reason));
}

}  // namespace berm::stacks
