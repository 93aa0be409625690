#include "tiers/vm/program_sandbox.hpp"

#include <poll.h>

namespace berm::vm {
namespace {

using namespace protocol;

constexpr Duration runner_patience = std::chrono::seconds(60);
// QEMU has a thread for each core, and up to 64 for its disks and its share.
constexpr std::uint32_t most_threads = 1024;

std::uint64_t filters_of(const Path& thread) {
    return parse_unsigned(field_of(contents_of(thread / "status"), "Seccomp_filters")).value_or(0);
}

}  // namespace

Result<ProgramSandbox> ProgramSandbox::open(const ProgramSandboxSpec& spec) {
    auto root = confine::system_without(spec.concealed);
    root.add(TRY(confine::kernel_root(mebibytes(2))));
    root.add(spec.root);
    auto stream_socket = TRY(make_socket_pair());
    ProgramSandbox sandbox;
    sandbox.stream_socket_ = std::move(stream_socket.first);
    sandbox.box_ = TRY(confine::Box::start({.root = root,
                                            .user = spec.user,
                                            .role = confine::Role::run_programs,
                                            .cores = spec.cores,
                                            .cgroup = spec.cgroup,
                                            .identity_file = spec.identity_file,
                                            .gateway_socket = &stream_socket.second}));
    sandbox.runner().send(Configure{.readable = root.readable,
                                    .writable = root.writable,
                                    .most_processes = most_threads,
                                    .largest_file = spec.largest_file.count});
    TRY(sandbox.box_->await_ready(runner_patience));
    return sandbox;
}

Result<> ProgramSandbox::run(const Strings& command) {
    runner().send(RunProgram{command});
    const auto ended = TRY(runner().expect<ProgramEnded>(for_ever));
    if (ended.status == 0) return {};
    return fail("{}", last_lines(ended.last_output));
}

Result<Fd> ProgramSandbox::start_monitor(const RunProgram& monitor, Duration patience) {
    runner().send(monitor);
    TRY(runner().flush(runner_patience));
    return take_socket(patience);
}

Result<Fd> ProgramSandbox::take_socket(Duration patience) {
    if (!wait_for(stream_socket_.get(), POLLIN, static_cast<int>(patience.count())))
        return Failure(Error{fmt::format("no answer came for {}", describe(patience)), ETIMEDOUT});
    std::string text;
    auto stream = TRY(receive_descriptor(stream_socket_, text));
    if (!stream) return Failure(Error{"the connection was closed", EPIPE});
    return stream;
}

bool ProgramSandbox::has_inner_filter() const {
    const Path processes = fmt::format("/proc/{}/root/proc", box_->pid());
    const auto ours = filters_of(processes / "1");
    return std::ranges::any_of(names_in(processes), [&](const std::string& process) {
        const auto threads = processes / process / "task";
        return std::ranges::any_of(names_in(threads),
                                   [&](const std::string& thread) { return filters_of(threads / thread) > ours; });
    });
}

Bytes ProgramSandbox::private_memory() const {
    const Path processes = fmt::format("/proc/{}/root/proc", box_->pid());
    Bytes sum;
    for (const auto& name : names_in(processes)) {
        if (!parse_unsigned(name)) continue;
        const auto status = contents_of(processes / name / "status");
        sum.count += 1024 * parse_unsigned(cut(field_of(status, "RssAnon"), ' ').first).value_or(0);
    }
    return sum;
}

ProgramEnded ProgramSandbox::await_end(Duration patience) {
    if (auto ended = runner().expect<ProgramEnded>(patience)) return *ended;
    runner().send(Stop{});
    return runner().expect<ProgramEnded>(runner_patience).value_or(ProgramEnded{exit_status::killed});
}

}  // namespace berm::vm
