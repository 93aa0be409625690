#pragma once

// Asks the local model's server which models it has, and how large and how fast one is.

#include "helpers/gateway/connection.hpp"

namespace berm::gateway {

// Fails, with the remedy, unless the server is up and has the model.
Result<> find_model(const Shared& shared);

// Without a model's name in the plan, picks one of the server's models.
Result<protocol::ModelFacts> examine_model(const Shared& shared, const protocol::ExamineModel& wanted);

}  // namespace berm::gateway
