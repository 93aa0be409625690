#pragma once

// Keeps the access token of the login that `berm login` stored fresh.

#include <mutex>

#include "helpers/gateway/connection.hpp"

namespace berm::gateway {

// A refresh token works only once, so parallel gateways take turns, and each first looks whether another has renewed.
class LoginRenewer {
public:
    explicit LoginRenewer(Fd file) : file_(std::move(file)) {}

    // Renews the token if it is about to run out, or is the one that the server has `rejected`.
    Result<std::string> token(const Shared& shared, const Secret& secret, const std::string& rejected = {});
    // Returns once no refresh is under way, and lets no other begin.
    void close() { turn_.lock(); }

private:
    Fd file_;
    std::mutex turn_;
};

}  // namespace berm::gateway
