#pragma once

// A running machine as a Sandbox. The machine's size holds the limits, so this class only reports when one was met, and
// checks that the machine still answers.

#include "protocol/streams.hpp"
#include "tiers/tier.hpp"
#include "tiers/vm/machine.hpp"

namespace berm::vm {

// In a machine's state, for as long as its task runs. Each connection is an export of the task's layer.
constexpr const char* live_export_socket = "layer.sock";

// A write that the host refuses damages the machine's file system, so the task ends while this much is free.
constexpr Bytes host_reserve = mebibytes(256);

class MachineSandbox : public Sandbox {
public:
    struct Parts {
        std::unique_ptr<Machine> machine;
        MachineState state;
        Limits limits;
        Duration patience{};
        Features features;
        Strings notices;
        Fd live_exports;
        std::string export_mark;  // empty unless the machine may export its own disk
    };
    explicit MachineSandbox(Parts parts) : parts_(std::move(parts)) {}

    protocol::GuestLink& guest() override { return parts_.machine->guest(); }
    [[nodiscard]] const Features& features() const override { return parts_.features; }
    [[nodiscard]] const Strings& notices() const override { return parts_.notices; }
    void watch_limits(Loop& loop, std::function<void(const confine::LimitBreach&)> on_breach) override;
    Result<bool> handle(protocol::FromGuest& message) override;
    std::string explain_loss(const Error& error) override;
    void hang_up(bool has_exited) override;
    Result<> finish() override;
    void stop_watching_limits() override;
    [[nodiscard]] protocol::ResourceUse resource_use() const override { return latest_.use; }

private:
    void look();
    void take_report(const protocol::MachineUse& report);
    void accept_export();
    Result<> copy_disk() const;

    Parts parts_;
    std::shared_ptr<protocol::FrameStream> to_exporter_;
    std::function<void(const confine::LimitBreach&)> on_breach_;
    protocol::MachineUse latest_;
    Duration silence_{};
    bool host_was_full_ = false;
    std::uint32_t exports_ = 0;
    std::unique_ptr<protocol::Streams> streams_;
    Loop::Watch timer_;
    Loop::Watch accepting_;
};

}  // namespace berm::vm
