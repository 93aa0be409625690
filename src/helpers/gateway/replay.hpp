#pragma once

// Records setup's requests, and later lets only those out again, in their recorded words. Setup on a task's files runs
// the task's code with the registries open, which would otherwise be a way out.

#include <map>
#include <mutex>

#include "helpers/gateway/http.hpp"

namespace berm::gateway {

struct WholeRequest {
    std::string origin;  // as in "https://example.com"
    Request head;
    std::string body;
};

// A recording is these entries, one after another. Headers that hold a credential are left out.
std::string recording_entry(WholeRequest request);
Result<std::vector<WholeRequest>> parse_recording(std::string_view text);

// Any thread may use a Replayer.
class Replayer {
public:
    // Sends for each recorded request. Clients try again, but a task should not spell a text by repeats.
    static constexpr std::size_t most_repeats = 8;

    explicit Replayer(std::vector<WholeRequest> recording);

    // What to send in place of a request with the same origin, method and path.
    Result<WholeRequest> replace(const WholeRequest& asked);
    // A redirect is in the server's words, so it may be followed. Its signed query would be too old in a recording.
    void note_redirect(const WholeRequest& sent, const std::string& location);
    bool follows_signed_redirect(const WholeRequest& asked);

private:
    struct Choices {
        std::vector<WholeRequest> requests;
        std::size_t sends_left = 0;
    };

    std::mutex changing_;
    std::map<std::string, Choices> recorded_;
    std::map<std::string, Choices> redirects_;
};

}  // namespace berm::gateway
