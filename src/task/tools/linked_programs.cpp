#include "task/tools/linked_programs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "agents/secret_text.hpp"
#include "base/system.hpp"
#include "boundary/view/toolchains.hpp"

namespace berm::tools {
namespace {

// Each share is a mount, and slows the start.
constexpr std::size_t most_shares = 160;
constexpr std::size_t most_screened = 48;
constexpr int most_hops = 16;

// The absolute path in a script's `#!` line, if it has one.
Path interpreter_of(const Path& script) {
    const auto file = open_file(script, O_RDONLY | O_NONBLOCK);
    std::array<char, 512> buffer{};
    const auto size = file ? read(file->get(), buffer.data(), buffer.size()) : 0;
    const std::string_view start(buffer.data(), std::max<ssize_t>(size, 0));
    if (!start.starts_with("#!")) return {};
    const auto [first, rest] = cut(start.substr(2), '\n');
    // pip and uv write this second line where the path is long, or has a blank.
    constexpr std::string_view indirect = "'''exec' ";
    const auto line = trim(rest.starts_with(indirect) ? cut(rest.substr(indirect.size()), '\n').first : first);
    const bool is_quoted = line.starts_with('"') || line.starts_with('\'');
    const Path program =
        is_quoted ? cut(line.substr(1), line.front()).first : line.substr(0, line.find_first_of(" \t"));
    return program.is_absolute() ? program.normal() : Path();
}

bool is_script_with_secret(const Path& program) {
    constexpr off_t largest = 65536;
    if (status_of(program).value_or(FileStatus{}).st_size > largest) return false;
    const auto text = contents_of(program);
    return !contains(text, '\0') && agents::without_secrets(text) != text;
}

// One place, as the sandbox spells it and as the host has it. Only the last name of `real` may be a link.
struct Hop {
    Path inside;
    Path real;
};

class Follower {
public:
    explicit Follower(Toolbox& box) : box_(box), plan_(box.plan) {}

    void scan(const Path& folder, bool with_scripts) {
        const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY);
        if (!opened) return;
        std::set<std::string> seen;
        for (const auto& [name, type] : list_with_types(*opened).value_or(std::vector<FolderEntry>{})) {
            const auto text = type == DT_LNK || type == DT_UNKNOWN ? read_link(*opened, name).value_or("") : "";
            if (text.empty()) {
                // Opening a named pipe would wake the program at its other end.
                if (with_scripts && (type == DT_REG || (type == DT_UNKNOWN && is_program(folder / name))))
                    follow_interpreter(folder / name, name, 0);
            } else if (contains(text, '/') && seen.insert(text).second && !is_system(target_of(folder / name, text))) {
                follow(folder / name, name, 0);
            }
        }
    }

    void follow(const Path& program, const std::string& name, int depth) {
        const auto hops = hops_from(program);
        if (hops.empty() || !is_program(hops.back().real)) return;
        if (hops.back().real == os::own_program().value_or("")) return;  // a task has no use for berm
        const auto real = hops.back().real;
        if (!is_system(real) && !may_be_linked(plan_, box_.host, real))
            return left_out_.push_back(fmt::format("{} (it lies among secrets)", name));
        if (plan_.shares.size() >= most_shares && !is_shown(plan_, real))
            return left_out_.push_back(fmt::format("{} (there are too many to mount)", name));
        const bool is_installed = bring_installation({box_.host.in_box(real), real}, name);
        if (!is_shown(plan_, real) && is_script_with_secret(real))
            return left_out_.push_back(fmt::format("{} (it holds what looks like a secret)", name));
        for (const auto& hop : hops) {
            if (is_shown(plan_, hop.inside) || bring_installation(hop, name)) continue;
            // The program finds its installation by its own path, which a copy in the link's place would not have.
            if (is_installed && hop.real != real) {
                box_.add_file(hop.inside, fmt::format("#!/bin/sh\nexec {} \"$@\"\n", shell_words({real.str()})));
            } else {
                show_linked(plan_, box_.host, real, hop.inside, 0);
            }
        }
        if (!is_system(real)) follow_interpreter(real, name, depth);
    }

    void finish() {
        if (!left_out_.empty())
            box_.notices.push_back("these programs on your PATH do not run inside: " + some_of(left_out_));
        if (!partial_.empty()) {
            box_.notices.push_back(fmt::format(
                "a link brings only `bin`, `lib` and `share`, and these programs may need more: {}. Put their own "
                "`bin` on your PATH, or give --copy",
                some_of(partial_)));
        }
    }

private:
    [[nodiscard]] bool is_system(const Path& path) const { return is_shown(system_, path); }

    [[nodiscard]] Path target_of(const Path& link, const Path& text) const {
        return box_.host.in_box((text.is_absolute() ? text : link.parent() / text).normal());
    }

    // Empty where the way ends nowhere, or touches the project, whose files must not choose what is shown.
    [[nodiscard]] std::vector<Hop> hops_from(const Path& program) const {
        std::vector<Hop> hops;
        Hop next{program, program};
        for (int count = 0; count < most_hops; ++count) {
            const auto folder = real_path(next.real.parent());
            if (!folder || plan_.project.contains(*folder) || plan_.project.contains(next.inside)) return {};
            const auto& hop = hops.emplace_back(next.inside, *folder / next.real.name());
            const Path text = read_link(hop.real).value_or("");
            if (text.empty()) return hops;
            next = {target_of(hop.inside, text), text.is_absolute() ? text : *folder / text};
        }
        return {};
    }

    void follow_interpreter(const Path& script, const std::string& name, int depth) {
        constexpr int deepest = 4;
        const auto interpreter = box_.host.in_box(interpreter_of(script));
        if (depth < deepest && !interpreter.empty() && !is_system(interpreter) && followed_.insert(interpreter).second)
            follow(interpreter, name, depth + 1);
    }

    // False where the program stands alone, or its neighbours are the user's own files, as those of ~/bin are.
    bool bring_installation(const Hop& hop, const std::string& name) {
        if (is_system(hop.inside)) return false;
        const auto bring = [&](const Path& real, const Path& inside) {
            // A part that is a link could lead anywhere.
            const auto source = real_path(real);
            if (source && real.parent().contains(*source))
                show_linked(plan_, box_.host, *source, inside, most_screened);
        };
        if (const auto packages = packages_around(hop.real); !packages.empty()) {
            bring(packages, packages_around(hop.inside));
            return is_shown(plan_, hop.inside);
        }
        const auto folder = hop.real.parent().name();
        const auto prefix = hop.real.parent().parent();
        const auto inside = hop.inside.parent().parent();
        if ((folder != "bin" && folder != "sbin" && folder != "condabin") || hop.inside.parent().name() != folder ||
            !may_be_linked(plan_, box_.host, prefix))
            return false;
        if (!brought_.insert(inside / folder).second) return is_shown(plan_, hop.inside);
        for (const auto& part : Strings{folder, "lib", "share"}) bring(prefix / part, inside / part);
        // A virtual environment is not one without these.
        if (exists(prefix / "pyvenv.cfg")) {
            for (const char* part : {"pyvenv.cfg", "lib64"}) bring(prefix / part, inside / part);
        }
        const auto is_missed = [&](const char* part) {
            return !is_shown(plan_, inside / part) && exists(prefix / part);
        };
        const bool is_python = hop.real.name().starts_with("python");
        if (!is_python && std::ranges::any_of(std::array{"libexec", "pkg/tool", "conf"}, is_missed) &&
            !contains(partial_, name))
            partial_.push_back(name);
        return is_shown(plan_, hop.inside);
    }

    // The outermost node_modules, which is the `lib` of a program from npm.
    static Path packages_around(const Path& file) {
        constexpr std::string_view mark = "/node_modules/";
        const auto found = file.str().find(mark);
        return found == std::string::npos ? "" : file.str().substr(0, found + mark.size());
    }

    Toolbox& box_;
    Plan& plan_;
    const Plan system_{.home = plan_.home};
    std::set<Path> followed_;
    std::set<Path> brought_;
    Strings left_out_;
    Strings partial_;
};

}  // namespace

bool is_program(const Path& real) {
    return S_ISREG(status_of(real).value_or(FileStatus{}).st_mode) && access(real.c_str(), X_OK) == 0;
}

void add_linked_programs(Toolbox& box) {
    Follower follower(box);
    for (const auto& entry : box.search_path()) {
        const auto holds_it = [&](const Share& share) { return share.target.contains(entry); };
        if (entry == Path("/usr/local/bin")) {
            follower.scan(entry, false);
        } else if (std::ranges::any_of(box.plan.shares, holds_it)) {
            // An installation's scripts name its own interpreter, and there may be hundreds of them.
            const bool is_mixed = entry.parent() == box.host.home || entry.parent() == box.host.home / ".local" ||
                                  (entry.name() != "shims" && !exists(entry.parent() / "lib"));
            follower.scan(entry, is_mixed);
        }
    }
    follower.finish();
}

void add_program(Toolbox& box, const Path& program) {
    Follower follower(box);
    follower.follow(program, program.name(), 0);
    follower.finish();
}

}  // namespace berm::tools
