#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "base/process.hpp"
#include "cli/tasks/selection.hpp"
#include "remote/laptop_link.hpp"
#include "task/result/added.hpp"

namespace berm::cli {
namespace {

// Standard output, through the user's pager where that is a terminal.
class Pager {
public:
    // `search_path` must hold no folder of the project.
    explicit Pager(const std::string& search_path) {
        auto program = environment_variable("PAGER");
        if (program.empty() && find_program("less", search_path)) program = "less";
        if (isatty(STDOUT_FILENO) == 0 || program.empty()) return;
        auto pipe = make_pipe();
        if (!pipe) return;
        auto environment = environment_entries();
        std::erase_if(environment, [](const std::string& entry) { return entry.starts_with("PATH="); });
        environment.push_back("PATH=" + search_path);
        if (environment_variable("LESS").empty()) environment.emplace_back("LESS=FRX");
        auto child = Child::spawn({{"/bin/sh", "-c", program}, environment, "/"}, pipe->reader.get(), STDOUT_FILENO,
                                  STDERR_FILENO);
        if (!child) return;
        remote::ask_for_input();
        pager_.emplace(std::move(*child));
        pipe_ = std::move(pipe->writer);
        best_effort(std::signal(SIGINT, SIG_IGN));  // Ctrl-C is for the pager now
    }

    Pager(const Pager&) = delete;
    Pager& operator=(const Pager&) = delete;

    ~Pager() {
        flush();
        pipe_.close();
        if (pager_) pager_->wait();
    }

    void write(std::string_view text) {
        buffer_ += text;
        if (buffer_.size() >= 16384) flush();
    }

private:
    void flush() {
        if (pager_) {
            best_effort(write_all(pipe_.get(), buffer_));
        } else {
            print(buffer_);
        }
        buffer_.clear();
    }

    std::string buffer_;
    Fd pipe_;
    std::optional<Child> pager_;
};

// Makes each line of a patch inert, and colours it.
class Painter {
public:
    std::string paint(std::string_view line) {
        if (line.starts_with("diff ")) in_header_ = true;
        if (line.starts_with("@@")) in_header_ = false;
        // A final carriage return is harmless, and a patch of a CRLF file needs it.
        const std::string_view ending = line.ends_with('\r') ? "\r\n" : "\n";
        line.remove_suffix(ending.size() - 1);
        const auto colour = coloured_ ? colour_of(line) : "";
        return colour.empty() ? inert(line).append(ending)
                              : fmt::format("\033[{}m{}\033[m{}", colour, inert(line), ending);
    }

private:
    [[nodiscard]] std::string_view colour_of(std::string_view line) const {
        if (in_header_) return "1";
        if (line.starts_with('@')) return "36";
        if (line.starts_with('+')) return "32";
        return line.starts_with('-') ? "31" : "";
    }

    bool coloured_ = wants_colour(STDOUT_FILENO);
    bool in_header_ = false;
};

std::string stat_table(const std::vector<FileStat>& files) {
    std::string table;
    for (const auto& file : files) {
        const auto counts = file.added && file.removed ? fmt::format("+{} -{}", *file.added, *file.removed) : "binary";
        table += fmt::format("{:>14}  {}\n", counts, inert(file.path.str()));
    }
    return table + summarize(files) + "\n";
}

Result<int> diff(const Arguments& arguments) {
    const auto here = TRY(Project::here());
    auto task = TRY(task_to_look_at(here, arguments.task()));
    const auto project = TRY(here.with_temporary_objects());
    const auto work = TRY(work_to_look_at(project, task, arguments));
    const auto repository = project.checkout_of(task.record);
    const auto scratch = project.store.scratch();
    const bool stat_only = arguments.options.has(stat_option);

    if (arguments.options.has(json_option)) {
        std::string patch;
        if (!stat_only)
            TRY(write_patch(repository, work, scratch, [&](std::string_view line) { patch.append(line) += '\n'; }));
        print(diff_as_json(TRY(stat_work(repository, work, scratch)), stat_only ? std::nullopt : std::optional(patch)));
        if (!task.record.added.empty())
            say("that is this repository's change. With --repo, `berm diff` shows that of an added one");
        return 0;
    }
    const auto added = TRY(added_work_of(task));
    if (work.base == work.tip && !has_work(added)) {
        say(fmt::format("{} has changed nothing", task.name()));
        return 0;
    }
    std::optional<Pager> pager;
    if (!stat_only) pager.emplace(repository.git.variable("PATH"));
    const auto write = [&](const std::string& text) { pager ? pager->write(text) : print(text); };
    const auto show = [&](const Repository& changed, const Work& change) -> Result<> {
        if (change.base == change.tip) return {};
        if (!added.empty()) write(fmt::format("In {}:\n", inert(changed.top.str())));
        Painter painter;
        if (!stat_only) return write_patch(changed, change, scratch, [&](auto line) { write(painter.paint(line)); });
        write(stat_table(TRY(stat_work(changed, change, scratch))));
        return {};
    };
    TRY(show(repository, work));
    for (const auto& part : added) TRY(show(part.project.repository, part.work));
    return 0;
}

}  // namespace

Handlers diff_handlers() {
    return {{"diff", diff}};
}

}  // namespace berm::cli
