// What libFuzzer calls. `fuzzer --target=NAME CORPUS` writes the seeds into CORPUS and runs; without a name, it lists
// them.

#include <cstdio>

#include "base/files.hpp"
#include "target.hpp"

namespace berm::fuzz {
namespace {

bool (*chosen_check)(std::string_view) = nullptr;
std::uint64_t inputs_run = 0;
std::uint64_t inputs_taken = 0;

void write_seeds(const Target& target, const Path& corpus) {
    auto seeds = target.seeds;
    for (const auto& [path, input] : past_failures()) {
        if (path.parent().str() == target.name) seeds.emplace_back(input);
    }
    for (std::size_t at = 0; at < seeds.size(); ++at)
        require(write_file(corpus / fmt::format("seed-{}", at), seeds[at]).has_value(), "the corpus can be written");
}

void choose_target(const Strings& arguments) {
    const auto targets = all_targets();
    for (const auto& target : targets) {
        if (!contains(arguments, fmt::format("--target={}", target.name))) continue;
        if (is_folder(arguments.back())) write_seeds(target, arguments.back());
        chosen_check = target.check;
        best_effort(std::atexit([] { fmt::print(stderr, "taken: {} of {}\n", inputs_taken, inputs_run); }));
        return;
    }
    for (const auto& target : targets) fmt::print("{}\n", target.name);
    std::exit(arguments.size() == 1 ? 0 : 2);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer declares these
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
    choose_target({*arguments, *arguments + *count});
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    ++inputs_run;
    if (chosen_check({reinterpret_cast<const char*>(bytes), size})) ++inputs_taken;
    return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)

}  // namespace berm::fuzz
