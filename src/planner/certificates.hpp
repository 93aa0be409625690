#pragma once

// Finds the certificate authorities that the user has added on the host, and makes a sandbox trust them.

#include "boundary/plan.hpp"

namespace berm {

// Chromium's trust store, relative to the home. A sandbox with a network gets it anew, since the authority changes.
constexpr const char* nss_folder = ".pki/nssdb";

// The certificates that the host's variables, and for a task with a network the user's npm, pip and Cargo settings, add
// to the system's, as PEM. Nothing else of those files is taken.
std::string host_extra_certificates(const Plan& plan);

std::string as_pem(std::string_view certificate);

// Makes every common trust store in the sandbox accept these PEM certificates too. Does nothing if there are none.
void add_trusted_certificates(Plan& plan, const std::string& certificates);

}  // namespace berm
