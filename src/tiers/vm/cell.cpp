#include "tiers/vm/cell.hpp"

#include <poll.h>

#include "base/files.hpp"
#include "tiers/last_lines.hpp"

namespace berm::vm {
namespace {

using namespace protocol;

constexpr Duration keeper_patience = std::chrono::seconds(60);
// QEMU has one for each core, and up to 64 for its disks and its share.
constexpr std::uint32_t most_threads = 1024;

std::uint64_t filters_of(const Path& thread) {
    return parse_unsigned(field_of(contents_of(thread / "status"), "Seccomp_filters")).value_or(0);
}

}  // namespace

Result<Cell> Cell::open(const CellSpec& spec) {
    auto root = native::system_without(spec.concealed);
    root.add(TRY(native::kernel_root(mebibytes(2))));
    root.add(spec.root);
    auto hatch = TRY(make_socket_pair());
    Cell cell;
    cell.hatch_ = std::move(hatch.first);
    cell.box_ = TRY(native::Box::start({.root = root,
                                        .user = spec.user,
                                        .role = native::Role::keep,
                                        .cgroup = spec.cgroup,
                                        .identity_file = spec.identity_file,
                                        .hatch = &hatch.second}));
    cell.box_->guest().send(Configure{.readable = root.readable,
                                      .writable = root.writable,
                                      .most_processes = most_threads,
                                      .largest_file = spec.largest_file.count});
    TRY(cell.box_->await_ready(keeper_patience));
    return cell;
}

Result<> Cell::run(const Strings& command) {
    box_->guest().send(RunProgram{command});
    const auto ended = TRY(box_->guest().expect<ProgramEnded>(for_ever));
    if (ended.status == 0) return {};
    return fail("{}", last_lines(ended.last_output));
}

Result<Fd> Cell::start_monitor(const Strings& command, const std::string& socket, Duration patience) {
    box_->guest().send(RunProgram{command, true, socket});
    TRY(box_->guest().flush(keeper_patience));
    if (!wait_for(hatch_.get(), POLLIN, static_cast<int>(patience.count())))
        return Failure(Error{fmt::format("no answer came for {}", describe(patience)), ETIMEDOUT});
    std::string text;
    auto stream = TRY(receive_descriptor(hatch_, text));
    if (!stream) return Failure(Error{"the connection was closed", EPIPE});
    return stream;
}

bool Cell::has_inner_filter() const {
    const Path processes = fmt::format("/proc/{}/root/proc", box_->pid());
    const auto ours = filters_of(processes / "1");
    return std::ranges::any_of(names_in(processes), [&](const std::string& process) {
        const auto threads = processes / process / "task";
        return std::ranges::any_of(names_in(threads),
                                   [&](const std::string& thread) { return filters_of(threads / thread) > ours; });
    });
}

ProgramEnded Cell::await_end(Duration patience) {
    auto& keeper = box_->guest();
    if (auto ended = keeper.expect<ProgramEnded>(patience)) return *ended;
    keeper.send(Stop{});
    return keeper.expect<ProgramEnded>(keeper_patience).value_or(ProgramEnded{exit_status::killed});
}

}  // namespace berm::vm
