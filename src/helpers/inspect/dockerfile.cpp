#include "helpers/inspect/dockerfile.hpp"

#include "base/image_name.hpp"
#include "helpers/dockerfile/syntax.hpp"

namespace berm::inspect {
namespace {

constexpr std::size_t most_stages = 256;
constexpr std::size_t most_bases = 16;

struct Stage {
    std::string name;
    std::vector<Instruction> instructions;  // from its FROM on
    bool is_needed = false;
};

// Cut short at the first name whose meaning only the builder knows.
std::string pattern_of_source(std::string_view source) {
    if (mentions(source, "..")) return "";
    Path pattern;
    for (const auto name : split(source, '/')) {
        if (name.find_first_of("$\"'\\`") != std::string_view::npos || mentions(name, "**")) break;
        if (name != ".") pattern = pattern / name;
    }
    return pattern.str();
}

// Buildah has here-documents only from 1.33 on. Any shell can run the same script from one line.
void fold_heredocs_into_line(Instruction& run) {
    const auto script = run.script();
    if (run.documents.empty() || script.starts_with("#!")) return;
    std::string line;
    for (const char letter : script) {
        if (letter == '\n') {
            line += "\\n";
        } else if (contains(std::string_view("\\'<"), letter)) {
            line += fmt::format("\\0{:03o}", static_cast<int>(letter));
        } else {
            line += letter;
        }
    }
    run.rest = fmt::format("eval \"$(printf %b '{}')\"", line);
    run.documents.clear();
}

class DockerfileReader {
public:
    explicit DockerfileReader(const Strings& arguments) {
        for (const std::string side : {"BUILD", "TARGET"}) {
            variables_[side + "OS"] = "linux";
            variables_[side + "ARCH"] = this_architecture();
            variables_[side + "PLATFORM"] = "linux/" + this_architecture();
        }
        for (const auto& entry : arguments) {
            if (contains(entry, '=')) given_[std::string(cut(entry, '=').first)] = cut(entry, '=').second;
        }
    }

    Result<DockerfileReading> read(std::string_view text, const std::string& target) {
        if (const char escape = escape_of_dockerfile(text); escape != '\\')
            reading_.text = fmt::format("# escape={}\n", escape);
        for (const auto& instruction : TRY(parse_dockerfile(text))) TRY(at_line(instruction, sort_in(instruction)));
        if (stages_.empty()) return fail("it has no FROM");
        const auto last = target.empty() ? stages_.size() - 1 : stage_named(target, stages_.size());
        if (!last) return fail("it has no stage named {}. Check the build's target", target.substr(0, 100));
        stages_.resize(*last + 1);
        stages_.back().is_needed = true;
        // A stage depends only on earlier ones.
        for (current_ = stages_.size(); current_-- > 0;) {
            auto& stage = stages_[current_];
            if (!stage.is_needed) stage.instructions = {{.keyword = "FROM", .rest = "scratch"}};
            for (auto& instruction : stage.instructions) TRY(at_line(instruction, resolve(instruction)));
        }
        for (const auto& stage : stages_) {
            for (const auto& instruction : stage.instructions) reading_.text += instruction.str();
        }
        return std::move(reading_);
    }

private:
    static Result<> at_line(const Instruction& instruction, const Result<>& outcome) {
        if (outcome) return {};
        return fail("line {}: {}", instruction.line, outcome.error().message);
    }

    Result<> sort_in(const Instruction& instruction) {
        const auto words = quoted_words(instruction.rest);
        if (instruction.keyword == "FROM") {
            if (words.size() != 1 && (words.size() != 3 || lower_case(words[1]) != "as"))
                return fail("write it as FROM IMAGE, or FROM IMAGE AS NAME");
            if (stages_.size() == most_stages) return fail("it has more than {} stages", most_stages);
            stages_.push_back({words.size() == 3 ? lower_case(words[2]) : ""});
        }
        if (!stages_.empty()) {
            stages_.back().instructions.push_back(instruction);
            return {};
        }
        if (instruction.keyword != "ARG") return fail("only ARG may come before the first FROM");
        reading_.text += instruction.str();
        for (const auto& word : words) {
            const std::string name(cut(word, '=').first);
            if (given_.contains(name)) {
                variables_[name] = given_[name];
            } else if (contains(word, '=')) {
                variables_[name] = TRY(expand_word(cut(word, '=').second, variables_));
            }
        }
        return {};
    }

    [[nodiscard]] std::optional<std::size_t> stage_named(std::string_view name, std::size_t before) const {
        for (std::size_t number = 0; number < before; ++number) {
            if (!name.empty() && stages_[number].name == lower_case(name)) return number;
        }
        return std::nullopt;
    }

    // What the builder is to call the stage or image that `word` names.
    Result<std::string> origin(std::string_view word, bool may_be_number) {
        auto name = TRY(expand_word(word, variables_));
        if (name.empty()) return fail("{} is empty. Give its ARG a value", word.substr(0, 100));
        if (name == "scratch") return name;
        const std::optional<std::size_t> number = may_be_number ? parse_unsigned(name) : std::nullopt;
        if (const auto stage = number ? number : stage_named(name, current_); stage && *stage < current_) {
            stages_[*stage].is_needed = true;
            return lower_case(name);
        }
        if (number || (may_be_number && stage_named(name, stages_.size())))
            return fail("the stage {} must come before the one that uses it", name);
        TRY(ImageName::parse(name));
        auto& bases = reading_.bases;
        if (!contains(bases, name)) bases.push_back(name);
        if (bases.size() > most_bases) return fail("it uses more than {} images", most_bases);
        return stand_in_for_base(std::ranges::find(bases, name) - bases.begin());
    }

    Result<> resolve(Instruction& instruction) {
        if (instruction.keyword == "FROM") {
            // Every image is for this machine, so --platform has nothing to choose.
            instruction.flags.clear();
            const auto& name = stages_[current_].name;
            instruction.rest = TRY(origin(quoted_words(instruction.rest).front(), false));
            if (!name.empty()) instruction.rest += " AS " + name;
        } else if (instruction.keyword == "COPY" || instruction.keyword == "ADD") {
            return resolve_copy(instruction);
        } else if (instruction.keyword == "RUN") {
            for (auto& [name, value] : instruction.flags) {
                if (name == "mount") value = TRY(resolve_mount(value));
            }
            fold_heredocs_into_line(instruction);
        } else if (instruction.keyword == "HEALTHCHECK") {
            // Debian 12's Buildah refuses this option, and berm sets its own pace while a service starts.
            std::erase_if(instruction.flags, [](const auto& flag) { return flag.first == "start-interval"; });
        } else if (instruction.keyword == "ONBUILD" && current_ + 1 < stages_.size()) {
            reading_.sources.emplace_back();
        }
        return {};
    }

    Result<> resolve_copy(Instruction& copy) {
        // --link only shapes BuildKit's cache, and Buildah before 1.41 refuses it.
        std::erase_if(copy.flags, [](const auto& flag) { return flag.first == "link"; });
        for (auto& [name, value] : copy.flags) {
            if (name != "from") continue;
            value = TRY(origin(value, true));
            return {};
        }
        auto words = copy.listed_words().value_or(quoted_words(copy.rest));
        if (words.size() < 2) return fail("it needs a source and a destination");
        words.pop_back();
        for (const auto& word : words) {
            const bool is_remote =
                copy.keyword == "ADD" && (word.starts_with("http://") || word.starts_with("https://"));
            if (!is_remote && !word.starts_with("<<")) reading_.sources.push_back(pattern_of_source(word));
        }
        return {};
    }

    Result<std::string> resolve_mount(std::string_view mount) {
        Strings fields;
        std::string source;
        bool reads_context = true;
        for (const auto field : split(mount, ',')) {
            const auto [key, value] = cut(field, '=');
            fields.push_back(key == "from" ? "from=" + TRY(origin(value, true)) : std::string(field));
            if (key == "source" || key == "src") source = value;
            if (key == "from" || (key == "type" && contains(split("cache tmpfs secret ssh", ' '), value)))
                reads_context = false;
        }
        if (reads_context) reading_.sources.push_back(pattern_of_source(source));
        return join(fields, ",");
    }

    std::map<std::string, std::string> given_;
    std::map<std::string, std::string> variables_;  // those from before the first FROM
    std::vector<Stage> stages_;
    std::size_t current_ = 0;
    DockerfileReading reading_;
};

}  // namespace

Result<DockerfileReading> read_dockerfile(std::string_view text, const Strings& arguments, const std::string& target) {
    return DockerfileReader(arguments).read(text, target);
}

}  // namespace berm::inspect
