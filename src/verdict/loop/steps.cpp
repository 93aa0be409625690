#include "verdict/loop/steps.hpp"

#include "base/console.hpp"
#include "boundary/helper/inspect.hpp"
#include "task/result/messages.hpp"
#include "toml/toml_file.hpp"

namespace berm {
namespace {

// An agent gets a step and its last failure in one argument, so a step must leave room.
constexpr std::size_t longest_step = 100 * 1024;

void say_steps(const StepList& list, const std::string& file) {
    say(fmt::format("{} has {}{}{}:", file, count_of(list.steps.size(), "step"),
                    list.ticked == 0 ? "" : fmt::format(", beside {} ticked", list.ticked),
                    list.context.empty() ? "" : ", and prose that each step is given"));
    std::size_t number = 0;
    for (const auto& [prompt, verify, has_loose_verify] : list.steps) {
        say(fmt::format("  {}. {}{}", ++number, subject_line_of(prompt),
                        verify.empty() ? "" : fmt::format(" (verified by `{}` too)", verify)));
        if (has_loose_verify)
            say("     berm will not run its Verify line. For that, write it as Verify: `COMMAND`, with the backticks");
    }
}

}  // namespace

Result<LoopState> plan_loop(const Settings& settings, const std::optional<std::string>& prompt) {
    if (prompt && trim(*prompt).empty()) return fail("-p is empty. Say what to do, or leave it out");
    StepList list{{{prompt.value_or(fmt::format("Make `{}` pass.", settings.verify.value_or("")))}}};
    const auto file = settings.written.last(setting::steps);
    if (file) {
        const auto text = TRY(read_settings_file(*file));
        if (!text) return fail("--steps: {} does not exist. Give a file with a list, or one prompt a line", *file);
        list = TRY(inspect_steps(*text, *file));
    }
    LoopState loop{.green = ObjectId::none(), .context = list.context};
    for (const auto& step : list.steps) {
        const auto& text = loop.steps.emplace_back(step.prompt + (file && prompt ? "\n\n" + *prompt : ""));
        if (text.size() + list.context.size() > longest_step || contains(text, '\0'))
            return fail("a prompt is text of up to 100K. For more, put it in a file of the project, and name that");
        loop.notes.push_back({loop.steps.size(), step.verify});
    }
    if (file) say_steps(list, *file);
    return loop;
}

}  // namespace berm
