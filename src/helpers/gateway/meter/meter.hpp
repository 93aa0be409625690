#pragma once

// Counts what each request to a model costs, holds the task to its caps, and notes why a request failed.

#include <atomic>
#include <mutex>

#include "helpers/gateway/connection.hpp"
#include "helpers/gateway/meter/model_request.hpp"
#include "protocol/ledger_file.hpp"

namespace berm::gateway {

enum class Metered : std::uint8_t { no, yes, cannot_be };
Metered metered_route(const Connection& connection, const Request& request);
// The meter needs the request's whole body, and a reply that is not compressed.
void read_whole_for_meter(Request& request, Screening& screening);

// One for the gateway. Any thread may use it.
class Meter {
public:
    Meter(const Metering& metering, Fd ledger, Fd shared_ledger, Fd transcript);

    [[nodiscard]] const Metering& metering() const { return metering_; }
    [[nodiscard]] bool is_busy() const { return under_way_ != 0; }
    // For a failure that no request to the model has met yet.
    void note(const Trouble& trouble);

private:
    friend class MeteredCall;

    // Counts `estimate` and takes the hold, unless a cap refuses. False while only other holds stand in the way.
    Result<bool> try_admit(const Usage& estimate, const protocol::Ledger::Hold& hold);
    void settle(const Usage& correction, const std::string& hold);
    Result<> change(const Fd& file, const std::function<Result<>(protocol::Ledger&)>& edit);
    void transcribe(const std::vector<Speech>& speech, bool is_aside);

    const Metering& metering_;
    Fd ledger_;
    Fd shared_ledger_;
    Fd transcript_;
    std::mutex turn_;  // a lock on a file does not keep threads apart
    std::string last_transcribed_;
    std::atomic<int> under_way_ = 0;
    std::atomic<std::uint32_t> calls_ = 0;
    std::atomic<bool> has_seen_tools_ = false;
};

// One request and its reply. It counts by estimate from its admission, and as the reply says once this object goes.
class MeteredCall {
public:
    MeteredCall(Meter& meter, ModelRequest request);
    MeteredCall(const MeteredCall&) = delete;
    MeteredCall& operator=(const MeteredCall&) = delete;
    ~MeteredCall();

    // Waits while requests under way could use up what is left. An error is the reason for a refusal.
    Result<> admit(const Channel& task);
    void note_sent() { is_sent_ = true; }
    void take_head(const Response& head);
    void take_body(std::string_view bytes);
    // The server could not be reached, or its reply broke off.
    void note_break(const Error& error);

private:
    [[nodiscard]] Usage usage_so_far() const;
    [[nodiscard]] bool is_refused() const { return head_.status >= 300; }
    // Some agents never offer tools.
    [[nodiscard]] bool is_aside() const { return !request_.offers_tools && meter_.has_seen_tools_; }
    void note(const Trouble& trouble);

    Meter& meter_;
    ModelRequest request_;
    const Price* price_;
    std::string hold_;
    std::optional<Usage> counted_;  // nothing until the request is admitted
    Response head_;
    ReplyReader reader_;
    std::optional<Error> break_;
    Clock::time_point began_ = Clock::now();
    Timestamp last_heard_ = time_now();
    bool is_sent_ = false;
};

}  // namespace berm::gateway
