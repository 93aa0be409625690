#pragma once

// What a laptop lends to a rig's tasks. It goes unasked, before the command. settings/lent.hpp says where it is kept.

#include <optional>

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm::protocol {

struct Fact {  // of a manifest; see remote/manifest.hpp
    std::string name;
    std::string value;
};

// A named file or folder, or an agent's context, as the changes to a manifest.
struct LentChanges {
    std::string name;   // the item's, or the agent's
    std::string since;  // digests
    std::string digest;
    std::vector<Fact> changed;
};
// The bytes of each changed file follow in this order, as Content. An empty piece ends a file.
struct LentContent {
    std::vector<LentChanges> items;
    std::vector<LentChanges> contexts;
};

// What one start was lent. A later command on its task renews it.
struct Loan {
    std::string name;
    bool is_new = false;
    Strings items;
    Strings variables;
    std::vector<Fact> contexts;  // digests, by agent
};
// The laptop's word on the project, which it asks the user for itself.
struct LentTrust {
    std::optional<std::string> project_file;
    std::vector<Path> agent_paths;  // only for `trust` to list
    bool trusts_agent_paths = false;
    bool has_shown = false;
};
struct Lend {  // answered by LoanTaken, or once by LacksEarlier
    Path home;
    Strings settings;  // as Shelf::keep_settings takes them
    std::optional<LentTrust> trust;
    std::vector<Loan> loans;
    Strings gone;              // items whose file the laptop no longer has
    std::vector<Fact> values;  // never for a disk
    bool tidies = false;       // the command may leave something unused
};
struct LacksEarlier {};  // the laptop sends the same content again, whole
struct LoanTaken {};
// What the rig still keeps once it has tidied.
struct StillLent {
    Strings items;
    Strings loans;
    std::vector<Fact> tasks;  // the name of each, with that of its loan
};

// The agent's memory goes back with `merge`.
struct ChangedNote {
    Path path;
    std::optional<std::string> before;
    std::optional<std::string> after;
};
struct MergeNotes {  // answered by NotesMerged, or by Refused
    Path folder;
    std::vector<ChangedNote> notes;
};
struct NotesMerged {
    Strings staying;
};

}  // namespace berm::protocol
