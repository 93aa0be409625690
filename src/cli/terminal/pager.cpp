#include "cli/terminal/pager.hpp"

#include <unistd.h>

#include <csignal>

#include "base/console.hpp"

namespace berm::cli {

Pager::Pager(const std::string& search_path) {
    auto program = environment_variable("PAGER");
    if (program.empty() && find_program("less", search_path)) program = "less";
    if (isatty(STDOUT_FILENO) == 0 || program.empty()) return;
    auto pipe = make_pipe();
    if (!pipe) return;
    auto environment = environment_entries();
    std::erase_if(environment, [](const std::string& entry) { return entry.starts_with("PATH="); });
    environment.push_back("PATH=" + search_path);
    if (environment_variable("LESS").empty()) environment.emplace_back("LESS=FRX");
    auto child =
        Child::spawn({{"/bin/sh", "-c", program}, environment, "/"}, pipe->reader.get(), STDOUT_FILENO, STDERR_FILENO);
    if (!child) return;
    pager_.emplace(std::move(*child));
    pipe_ = std::move(pipe->writer);
    best_effort(std::signal(SIGINT, SIG_IGN));  // it is the pager's key now
}

Pager::~Pager() {
    flush();
    pipe_.close();
    if (pager_) pager_->wait();
}

void Pager::write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= 16384) flush();
}

void Pager::flush() {
    if (pager_) {
        best_effort(write_all(pipe_.get(), buffer_));
    } else {
        print(buffer_);
    }
    buffer_.clear();
}

}  // namespace berm::cli
