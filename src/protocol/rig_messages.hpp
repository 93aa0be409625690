#pragma once

// The hop between berm on a laptop and `berm serve` on a rig, over ssh. Both ends are of one release.

#include "protocol/access_messages.hpp"
#include "protocol/diagnosis.hpp"
#include "protocol/guest_messages.hpp"
#include "protocol/inspect_messages.hpp"
#include "protocol/loan_messages.hpp"

namespace berm::protocol {

// Raise this with any change to these messages, so that two builds of one release do not misread each other.
constexpr std::uint32_t rig_protocol = 2;

// Each end sends a Beat whenever it has been silent this long, and takes a long silence for a lost link.
struct Beat {};
constexpr Duration beat_interval = std::chrono::seconds(2);
constexpr Duration longest_silence = std::chrono::seconds(16);

// The rig's first message. The name is random, and only its laptops know it.
struct RigIdentity {
    std::string name;
};

// The command and its terminal.
struct OpenTerminal {  // the laptop's first message
    Wiring wiring;
    Strings variables;            // that describe the terminal
    bool runs_sandboxes = false;  // so the command goes on when the laptop is lost
};
struct NamedValues {
    std::string name;
    Strings values;
};
struct RunCommand {      // the laptop's Arguments, with the laptop's paths
    std::string rig;     // as the user names it
    std::string laptop;  // a random name, which stays the same
    std::string command;
    Path directory;
    Strings notices;  // for a new task's summary
    std::vector<NamedValues> options;
    std::vector<NamedValues> sandbox;
    Strings tasks;
    std::string operand;
    Strings words;
};
struct AskForTools {};  // for `init`, before the command; answered by InstalledTools
struct WantsInput {};   // until now, the laptop has left its standard input alone
struct Interrupt {      // signals have other numbers on macOS
    enum class Kind : std::uint8_t { interrupt, quit, suspend, resume } kind{};
};

struct Diagnosed {  // by `doctor`, for the laptop to print with its own checks
    Diagnoses found;
};

// Git objects and LFS files. Their bytes follow the message that has the parcel, in this order, as Content.
struct LargeFile {
    std::string id;
    std::uint64_t size = 0;
};
struct Parcel {
    std::vector<std::uint64_t> pack_sizes;
    std::vector<LargeFile> large_files;
};
struct Facts {
    std::vector<Fact> all;
};

// The laptop's repositories go out: the project first, and each before its submodules.
struct RepositoryPlace {
    Path top;
    Path git_directory;
    Path common_directory;
};
struct BranchEdit {  // the user has moved a task's branch
    std::string task;
    std::string from;
    std::string to;
};
struct CheckoutNews {
    RepositoryPlace place;
    Path moved_from;
    bool has_state = false;  // otherwise, the mirror stays as it is
    std::string since;       // the digest of the manifest that these change
    std::vector<Fact> changed;
    Parcel parcel;
    std::vector<BranchEdit> edits;
    Strings has;                     // revisions that the laptop has, and the rig too
    std::uint64_t last_listing = 0;  // see ReturnedWork
};
struct SendCheckouts {  // answered by MirrorsUpdated, or by MirrorsHold if the laptop was wrong about the rig
    std::vector<CheckoutNews> repositories;
};
struct MirrorsUpdated {};
struct HeldByMirror {
    Path common_directory;
    Facts manifest;
};
struct MirrorsHold {
    std::vector<HeldByMirror> mirrors;
};

// Work comes back: submodules before the repository that has them.
struct ReturnedWork {
    Path top;
    // A mirror numbers its listings, so that a late one cannot undo a newer one. The series changes where the rig has
    // lost a mirror, or gone back to an older one. A branch that is missing from a new series was not removed.
    std::string series;
    std::uint64_t listing = 0;
    std::vector<Fact> branches;  // of every task, by the task's name
    std::vector<Fact> edits;     // the latest BranchEdit that each has taken in
    std::vector<Fact> saved;     // other refs that hold work, by their names beneath refs/berm/
    Strings commits;             // that the next request names
    Parcel parcel;
};
struct ReturnWork {
    std::vector<ReturnedWork> repositories;
    Strings tasks;
};

// Taking work, which the laptop does as the user typed it. Each request is answered by the next message, or by Refused.
struct Refused {
    std::string reason;
    bool is_answer = false;  // a conflict, say, and no fault
};
struct PrepareProposal {
    std::string task;
};
struct ProposalPrepared {
    std::string earlier_tip;
    std::string target_branch;
};
struct Stretch {
    std::string base;
    std::string tip;
};
struct WorkToTake {
    Path top;
    Stretch work;
    Stretch whole;
    std::optional<Stretch> users_rest;
    bool squashes = false;
    std::string squashed_message;
};
struct TakeWork {
    std::string task;
    std::vector<WorkToTake> repositories;
};
struct TakenPath {
    Path path;
    std::string mode;
    std::string object;
    char kind = 0;
};
struct TakenWork {
    std::uint8_t as = 0;
    Strings conflicts;
    std::string branch;
    std::vector<TakenPath> changes;
    std::string commit;
    std::string proposed_from;
    bool leaves_edits = false;
};
struct WorkTaken {
    std::vector<TakenWork> repositories;
};
struct PublishProposal {
    std::string evidence;
};
struct ProposalPublished {
    std::string url;
    bool is_new = false;
};
struct OpenWork {
    std::string task;
    std::string tip;
    bool is_snapshot = false;
};
struct WorkOpened {
    Path place;
};

using ToRig =
    std::variant<Beat, Data, Credit, End, Reset, OpenTerminal, Resize, Interrupt, RunCommand, SendCheckouts, Content,
                 Refused, ProposalPrepared, WorkTaken, ProposalPublished, WorkOpened, Connect, AnswerOffer, HandIn,
                 NewsHeard, CopySource, Put, Done, Lend, LentContent, NotesMerged, AskForTools>;
using FromRig =
    std::variant<Beat, Data, Credit, End, Reset, Failed, WantsInput, Suspended, Exited, Diagnosed, MirrorsUpdated,
                 MirrorsHold, ReturnWork, Content, PrepareProposal, TakeWork, PublishProposal, OpenWork, ShowTask,
                 PortsPublished, Following, PortsOffered, HandedIn, NewsTold, BeginCopy, Put, Done, WriteFile,
                 TurnDevcontainerOff, LacksEarlier, LoanTaken, StillLent, MergeNotes, InstalledTools, RigIdentity>;
using StoredFacts = std::variant<Facts>;
// A repository may have a million refs.
template <>
inline constexpr std::size_t largest_frame_of<ToRig> = 32 * largest_frame;
template <>
inline constexpr std::size_t largest_frame_of<FromRig> = largest_frame_of<ToRig>;
template <>
inline constexpr std::size_t largest_frame_of<StoredFacts> = largest_frame_of<ToRig>;
using RigLink = Link<ToRig, FromRig>;

}  // namespace berm::protocol
