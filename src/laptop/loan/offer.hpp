#pragma once

// Works out all that a call lends, from what the user has typed or configured, and from nothing else.

#include "laptop/loan/start_notes.hpp"
#include "remote/manifest.hpp"

namespace berm::laptop {

struct Offer {
    std::vector<protocol::Loan> loans;
    Strings gone;
    std::map<std::string, std::string> values;
    std::map<std::string, remote::Manifest> items;
    std::map<std::string, remote::Manifest> contexts;  // by a name that starts with the agent's
};

// The agents that a command starts.
Result<Strings> agents_of(const Call& call, const Settings& settings);

// The laptop's reading of the settings, also for a project that the rig clones.
Result<Configuration> configuration_for(const Call& call, const Options& typed);

// `is_new` says that the start is this call's.
Result<> add_loan(Offer& offer, const Call& call, const StartNotes& notes, const StartNote& start, bool is_new);
// For `berm trust`, which needs only the devcontainer and the Compose files.
Result<> add_descriptions(Offer& offer, const Call& call, const StartNote& start);

}  // namespace berm::laptop
