#pragma once

#include "gateway/http.hpp"
#include "rules/network.hpp"

namespace berm::gateway {

// Takes keys out of a stream, however it is cut into pieces.
class Scrubber {
public:
    void add(const std::string& key, const std::string& stand_in);
    // For streams whose lengths must not change.
    void keep_lengths();
    // It holds back only what could be the start of a key. An empty piece ends the stream.
    std::string pass(std::string_view piece);

private:
    std::vector<std::pair<std::string, std::string>> keys_;
    std::string held_;
};

// Puts the keys of one host in place of their placeholders, where a request carries a credential and nowhere else: in a
// body or a title, the server would store the key for the task to read. Any other credential is refused, since it would
// open the sender's own account as a way out. Returns what must be taken out of the reply.
Result<Scrubber> put_in_keys(Request& request, const std::vector<Secret>& secrets, bool over_tls);

}  // namespace berm::gateway
