#include "cli/tasks/guest_call.hpp"

namespace berm::cli {
namespace {

constexpr auto roles_input = stream_of(protocol::SessionId::main, protocol::Lane::input);
constexpr std::size_t longest_complaint = 1000;

}  // namespace

GuestCall::GuestCall(const protocol::SupervisorLink& supervisor, const Task& task, const Strings& command,
                     std::optional<Duration> limit)
    : supervisor_(supervisor) {
    if (limit) deadline_ = Clock::now() + *limit;
    supervisor_.send(protocol::Spawn{.command = command, .directory = task.record.checkout.str()});
}

transfer::Sink GuestCall::input() {
    return [this](const protocol::TreeMessage& message) -> Result<> {
        std::string bytes;
        protocol::encode(message, bytes);
        return write(std::move(bytes));
    };
}

Result<> GuestCall::write(std::string bytes) {
    while (credit_ <= 0 && !finished_) TRY(take_message({}));
    if (finished_) {
        TRY(finish());
        return fail("the sandbox did not take all of its input");
    }
    credit_ -= std::ssize(bytes);
    supervisor_.send(protocol::Data{roles_input, std::move(bytes)});
    return {};
}

Result<> GuestCall::finish(const Reader& read) {
    supervisor_.send(protocol::End{roles_input});
    while (!finished_) TRY(take_message(read));
    if (finished_->status == 0) return {};
    const auto reason = finished_->summary.empty() ? std::string(trim(complaint_)) : finished_->summary.front();
    return reason.empty() ? fail("it ended with status {} in the sandbox", finished_->status)
                          : fail("in the sandbox: {}", reason);
}

Result<> GuestCall::take_message(const Reader& read) {
    if (deadline_ && Clock::now() >= *deadline_) return fail("the sandbox took too long");
    auto message = TRY(supervisor_.receive(
        deadline_ ? std::max(std::chrono::ceil<Duration>(*deadline_ - Clock::now()), Duration{}) : protocol::for_ever));
    if (const auto* data = std::get_if<protocol::Data>(&message)) {
        if (lane_of(data->stream) != protocol::Lane::output) {
            complaint_ += data->bytes.substr(0, longest_complaint - complaint_.size());
        } else if (read) {
            TRY(read(data->bytes));
        }
        supervisor_.send(protocol::Credit{data->stream, static_cast<std::uint32_t>(data->bytes.size())});
    } else if (const auto* credit = std::get_if<protocol::Credit>(&message)) {
        credit_ = std::min<std::int64_t>(credit_ + credit->bytes, protocol::stream_window);
    } else if (auto* finished = std::get_if<protocol::Finished>(&message)) {
        finished_ = std::move(*finished);
    } else if (std::holds_alternative<protocol::Failed>(message)) {
        return protocol::unexpected(message);
    }
    return {};
}

}  // namespace berm::cli
