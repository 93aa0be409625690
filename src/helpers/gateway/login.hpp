#pragma once

#include <mutex>

#include "helpers/gateway/connection.hpp"

namespace berm::gateway {

// Keeps the token of berm's own login fresh. A refresh token works only once, so the gateways of parallel tasks take
// turns, and each first looks whether another has done it.
class LoginRenewer {
public:
    explicit LoginRenewer(Fd file) : file_(std::move(file)) {}

    Result<std::string> token(const Shared& shared, const Secret& secret);
    // For a token that the server has turned down. True if there is now a better one.
    Result<bool> replace(const Shared& shared, const Secret& secret, const std::string& rejected);
    // Returns once no refresh is under way, and lets no other begin.
    void close() { turn_.lock(); }

private:
    Result<std::string> token_other_than(const Shared& shared, const Secret& secret, const std::string& rejected);

    Fd file_;
    std::mutex turn_;
};

}  // namespace berm::gateway
