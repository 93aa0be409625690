#include "tiers/vm/sandbox.hpp"

#include <poll.h>

#include "base/sockets.hpp"
#include "tiers/vm/copy_out.hpp"

namespace berm::vm {
namespace {

using namespace protocol;

constexpr Duration look_interval{250};
constexpr const char* may_be_cut = "Files that it wrote in its last seconds may be missing, empty or cut short";

}  // namespace

void MachineSandbox::watch_limits(Loop& loop, std::function<void(const confine::LimitBreach&)> on_breach) {
    on_breach_ = std::move(on_breach);
    streams_ = std::make_unique<Streams>(loop, guest());
    accepting_ = loop.watch(parts_.live_exports.get(), POLLIN, [this] { accept_export(); });
    timer_ = loop.after(look_interval, [this] { look(); });
}

void MachineSandbox::stop_watching_limits() {
    timer_.reset();
    accepting_.reset();
    streams_.reset();
    parts_.live_exports.close();
}

Result<bool> MachineSandbox::handle(FromGuest& message) {
    if (const auto* report = std::get_if<MachineUse>(&message)) {
        take_report(*report);
        return true;
    }
    const auto stream = stream_in(message);
    return streams_ && stream >= first_live_export && stream < first_connection ? streams_->handle(message) : false;
}

std::string MachineSandbox::explain_loss(const Error& error) {
    return fmt::format("{}. {}", parts_.machine->explain(error).message, may_be_cut);
}

void MachineSandbox::hang_up(bool has_exited) {
    if (!has_exited || guest().closed() || parts_.export_mark.empty()) return Sandbox::hang_up(has_exited);
    to_exporter_ = guest().stream()->hand_over({"the task has ended"});
    to_exporter_->send([this](std::string& bytes) { bytes += parts_.export_mark; });
}

Result<> MachineSandbox::copy_disk() const {
    ExportLink exporter(to_exporter_);
    TRY(exporter.expect_hello(first_patience));
    TRY(exporter.expect<Ready>(first_patience));
    return copy_state(exporter, parts_.state.unpacked(), {}, first_patience);
}

Result<> MachineSandbox::finish() {
    // If this fails, the disk still has everything, and a fresh machine reads it.
    if (to_exporter_) best_effort(copy_disk());
    to_exporter_.reset();
    if (const auto ended = parts_.machine->shut_down(); !ended)
        return fail("{}. {}", ended.error().message, may_be_cut);
    if (host_was_full_ || latest_.disk_has_failed || Bytes{free_space(parts_.state.folder).value_or(0)} < mebibytes(1))
        return fail("the machine could not write to its disk. {}", may_be_cut);
    return {};
}

void MachineSandbox::take_report(const MachineUse& report) {
    const auto before = std::exchange(latest_, report);
    silence_ = {};
    if (report.memory_kills > before.memory_kills)
        on_breach_({fmt::format("the memory limit of {} was reached, and a process was killed. Raise it with --memory",
                                parts_.limits.memory)});
    if (report.disk_has_failed) on_breach_({"the machine's disk has failed, as it does when the host's is full", true});
    if (report.disk_is_full && !before.disk_is_full)
        on_breach_({fmt::format("the disk limit of {} was reached. Raise it with --disk", parts_.limits.disk)});
}

void MachineSandbox::look() {
    timer_->due = Clock::now() + look_interval;
    // Looks are counted, since time also passes while this process is stopped.
    silence_ += look_interval;
    if (silence_ > parts_.patience) guest().close({"it hangs", ETIMEDOUT});
    const Bytes free{free_space(parts_.state.folder).value_or(0)};
    host_was_full_ = host_was_full_ || free < mebibytes(1);
    if (free < host_reserve)
        on_breach_({"the disk is nearly full, so the task was ended. Free some space, then use `berm resume`", true});
}

void MachineSandbox::accept_export() {
    auto connection = accept_connection(parts_.live_exports);
    const StreamId stream{static_cast<std::uint32_t>(first_live_export) + exports_++};
    if (connection && streams_->connect(stream, std::move(*connection))) guest().send(OpenLayer{stream});
}

}  // namespace berm::vm
