#pragma once

#include "helpers/gateway/connection.hpp"

// What the gateway asks the local model's server.
namespace berm::gateway {

// Fails, with the remedy, unless the server is up and has the model.
Result<> find_model(const Shared& shared);

// Without a model's name in the plan, it picks one of the server's.
Result<protocol::ModelFacts> examine_model(const Shared& shared, const protocol::ExamineModel& wanted);

}  // namespace berm::gateway
