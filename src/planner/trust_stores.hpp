#pragma once

// Writes the trust stores that are not PEM. Each function takes certificates as the base64 of their DER, and leaves out
// any that is not base64.

#include "base/text.hpp"

namespace berm {

// An empty string with room for a store. Its pages come in one call, which is quicker than a fault for each.
std::string room_for_store(std::size_t size);

// JKS, which every Java reads, with the password that every trust store has.
std::string java_store_of(const std::vector<std::string_view>& certificates);

// NSS's cert9.db, which is where Chromium and the programs built on it look. NSS signs the entries itself when it first
// opens the store beside an empty key4.db. A malformed or huge certificate is left out.
std::string nss_store_of(const std::vector<std::string_view>& certificates);

}  // namespace berm
