#include "settings/task_name.hpp"

#include <sys/random.h>

#include <array>
#include <cctype>

#include "base/text.hpp"

namespace berm {

Result<TaskName> TaskName::parse(std::string_view text) {
    const auto alphanumeric = [](unsigned char letter) { return std::isalnum(letter) != 0; };
    const auto allowed = [&](char letter) { return alphanumeric(letter) || contains(std::string_view("._-"), letter); };
    if (text.empty() || text.size() > 64 || !alphanumeric(text.front()) || !std::ranges::all_of(text, allowed)) {
        return fail(
            "'{}' is not a task name. Use up to 64 letters, digits, '.', '_' and '-', starting with a letter or digit",
            text);
    }
    if (mentions(text, "..") || text.ends_with('.') || text.ends_with(".lock")) {
        return fail(
            "'{}' is not a task name, since git allows no such branch. Leave out '..' and a final '.' or '.lock'",
            text);
    }
    return TaskName(std::string(text));
}

TaskName TaskName::generate(int attempt) {
    const auto adjectives = split(
        "amber bold brisk calm clear cosy deft eager fair fleet fond gentle glad hardy jolly keen kind lively lucky "
        "mellow merry neat nimble plucky proud quick quiet spry steady sunny tidy witty",
        ' ');
    const auto animals = split(
        "badger beaver bison crane dingo egret falcon ferret finch gecko hare heron ibis koala lark lemur lynx marten "
        "moose newt otter owl panda plover puffin quail raven robin seal stoat tapir wren",
        ' ');
    std::array<unsigned, 3> random{};
    best_effort(getentropy(random.data(), sizeof random));
    auto name = fmt::format("{}-{}", adjectives[random[0] % adjectives.size()], animals[random[1] % animals.size()]);
    if (attempt > 3) name += fmt::format("-{}", random[2] % 10000);
    return TaskName(name);
}

}  // namespace berm
