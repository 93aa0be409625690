#pragma once

#include "gateway/screening.hpp"
#include "rules/hosts.hpp"

namespace berm::gateway {

struct Shared;

// The filter of the local model: inference on that model, and no route that manages the server.
Result<Screening> screen_model_request(Request& request, const std::string& model);

void address_to_model_server(Request& request, const Url& server);

// Fails, with the remedy, unless the server answers and has the model.
Result<> find_model(const Shared& shared);

}  // namespace berm::gateway
