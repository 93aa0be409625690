#include "laptop/loan/lender.hpp"

#include <fcntl.h>

#include "agents/memory.hpp"
#include "agents/note_merge.hpp"
#include "base/console.hpp"
#include "base/exit_status.hpp"
#include "base/tree.hpp"
#include "commands/options.hpp"
#include "laptop/loan/named_files.hpp"
#include "laptop/loan/offer.hpp"
#include "laptop/loan/trust.hpp"
#include "remote/lent_entry.hpp"
#include "toml/toml_file.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;
using remote::Manifest;

// A value that stays is not sent, since it may hold a secret, as `notify` often does.
Result<Strings> settings_to_lend(const Host& host) {
    const auto path = host.settings / "config.toml";
    Strings fields;
    for (const auto& given :
         TRY(parse_settings(TRY(read_settings_file(path)).value_or(""), host.abbreviated(path), Author::user))) {
        const bool stays = given.spec->laptops == SettingSpec::Laptops::stays;
        if (!given.is(setting::on)) append(fields, {given.spec->name, stays ? "" : given.value, given.source});
    }
    return fields;
}

class Lender : public CallPart {
public:
    explicit Lender(Call& call) : call_(call) {}

    Result<> prepare() override {
        if (!call_.command.has_project || call_.command.checkout == CheckoutUse::none) return {};
        settle_typed_paths(call_);
        notes_ = TRY(StartNotes::of(call_));
        Lend lend{call_.host.home, TRY(settings_to_lend(call_.host))};
        if (call_.repository) lend.trust = TRY(settle_trust(call_));
        TRY(make_offer());
        lend.loans = offer_.loans;
        lend.gone = offer_.gone;
        for (const auto& [name, value] : std::exchange(offer_.values, {})) lend.values.push_back({name, value});
        lend.tidies = tidies_ = !lend.loans.empty() || call_.is("rm") || call_.is("gc");
        is_awaited_ = true;
        TRY(call_.channel.send(lend));
        return send_content();
    }

    Result<bool> handle(FromRig& message) override {
        if (is_awaited_ && std::holds_alternative<LacksEarlier>(message) && !std::exchange(sends_whole_, true)) {
            TRY(send_content());
        } else if (is_awaited_ && std::holds_alternative<LoanTaken>(message)) {
            TRY(note_as_sent());
        } else if (const auto* kept = std::get_if<StillLent>(&message);
                   kept != nullptr && std::exchange(tidies_, false)) {
            TRY(forget_all_but(*kept));
        } else if (const auto* request = std::get_if<MergeNotes>(&message);
                   request != nullptr && call_.is("merge") && !std::exchange(has_merged_, true)) {
            const auto merged = merge_notes(*request);
            TRY(call_.channel.send(merged ? ToRig(*merged) : Refused{merged.error().message}));
        } else {
            return false;
        }
        return true;
    }

    // The rig keeps a command's options for the task only if it has accepted them.
    Result<int> finish(Result<int> outcome) override {
        const bool was_refused = outcome && *outcome == (call_.command.passes_status() ? exit_status::berm_failed : 2);
        if (is_awaited_ || was_refused || renewed_.empty() || call_.arguments.sandbox.values().empty()) return outcome;
        for (auto& start : notes_.value().for_task(call_.arguments.task())) {
            start.typed = start.typed.followed_by(call_.arguments.sandbox);
            if (contains(renewed_, start.loan)) TRY(notes_->save(start));
        }
        return outcome;
    }

private:
    [[nodiscard]] Path sent_file(std::string_view kind, std::string_view name) const {
        return lent_folder(call_) / kind / cut(name, ' ').first;
    }

    Result<> make_offer() {
        const auto& command = call_.command;
        const auto& arguments = call_.arguments;
        const auto typed = command.runs_sandboxes() || call_.is("trust")
                               ? arguments.sandbox.followed_by(arguments.options)
                               : arguments.sandbox;
        const bool is_new = command.starts_task() || call_.is("init") || arguments.options.has(cli::start_option);
        if (is_new || call_.is("trust")) {
            const StartNote start{own_ = StartNotes::new_name(), typed,
                                  TRY(agents_of(call_, TRY(configuration_for(call_, typed)).settings)),
                                  call_.directory};
            if (!is_new) return add_descriptions(offer_, call_, start);
            TRY(add_loan(offer_, call_, *notes_, start, true));
            const bool makes_task = command.starts_task() && command.runs_sandboxes();
            return makes_task ? notes_->save(start) : Result<>{};
        }
        // These may verify the task's work.
        if (!command.runs_sandboxes() && !call_.is("merge") && !call_.is("apply") && !call_.is("compare")) return {};
        auto starts = notes_->for_task(arguments.task());
        for (const auto& start : starts) renewed_.push_back(start.loan);
        if (starts.empty()) starts.push_back({StartNotes::new_name()});
        for (auto& start : starts) {
            start.typed = start.typed.followed_by(typed);
            TRY(add_loan(offer_, call_, *notes_, start, false));
        }
        return {};
    }

    [[nodiscard]] std::vector<LentChanges> changes_of(std::string_view kind,
                                                      const std::map<std::string, Manifest>& wanted) const {
        std::vector<LentChanges> all;
        for (const auto& [name, manifest] : wanted) {
            const auto held = sends_whole_ ? Manifest() : Manifest::load(sent_file(kind, name));
            all.push_back(
                {std::string(cut(name, ' ').first), held.digest(), manifest.digest(), manifest.changes_since(held)});
        }
        return all;
    }

    Result<> send_content() {
        const LentContent content{changes_of("items", offer_.items), changes_of("contexts", offer_.contexts)};
        TRY(call_.channel.send(content));
        Strings files;
        for (const auto& item : content.items) {
            for (const auto& [path, entry] : item.changed) {
                if (remote::LentEntry::parse(entry).kind == remote::LentEntry::Kind::file) files.push_back(path);
            }
        }
        Progress progress(fmt::format("lending {} to {}", count_of(files.size(), "file"), call_.rig));
        for (const auto& path : files) {
            const auto file = TRY(open_file(path, O_RDONLY | O_NONBLOCK));
            for (bool has_more = true; has_more;) {
                progress.show(&path - files.data(), files.size());
                auto bytes = TRY(read_some(file.get()));
                has_more = !bytes.empty();
                TRY(call_.channel.send(Content{std::move(bytes)}));
            }
        }
        return {};
    }

    Result<> note_as_sent() {
        is_awaited_ = false;
        for (const auto& [kind, sent] : {std::pair{"items", &offer_.items}, {"contexts", &offer_.contexts}}) {
            for (const auto& [name, manifest] : std::exchange(*sent, {})) {
                TRY(make_folders(sent_file(kind, name).parent(), 0700));
                TRY(manifest.save(sent_file(kind, name)));
            }
        }
        for (const auto& item : offer_.gone) TRY(remove_tree(sent_file("items", item)));
        return {};
    }

    [[nodiscard]] Result<> forget_all_but(const StillLent& kept) const {
        for (const auto& item : names_in(lent_folder(call_) / "items")) {
            if (!contains(kept.items, item)) TRY(remove_tree(sent_file("items", item)));
        }
        return notes_.value().follow(kept, own_);
    }

    // The rig's word decides only what the notes say, as the task's does.
    [[nodiscard]] Result<NotesMerged> merge_notes(const MergeNotes& request) const {
        if (!call_.repository || !notes_.value().has_lent_memory(request.folder))
            return fail("{} named a memory folder that this project never lent, so nothing was written", call_.rig);
        const auto is_note = [](const ChangedNote& note) {
            return agents::is_note(note.path, note.after.value_or(""));
        };
        if (request.notes.size() > 2 * agents::most_notes || !std::ranges::all_of(request.notes, is_note))
            return fail("{} sent what is no note of an agent's memory, so nothing was written", call_.rig);
        const agents::TextComparer comparer{call_.repository->git.program(), call_.host.data / "scratch"};
        NotesMerged merged;
        for (const auto& [path, before, after] : request.notes) {
            if (!TRY(agents::merge_note(comparer, request.folder, {path, before, after})))
                merged.staying.push_back(path.str());
        }
        return merged;
    }

    Call& call_;
    std::optional<StartNotes> notes_;
    Offer offer_;
    std::string own_;  // the loan that this call makes
    Strings renewed_;
    bool is_awaited_ = false;
    bool sends_whole_ = false;
    bool tidies_ = false;
    bool has_merged_ = false;
};

}  // namespace

std::unique_ptr<CallPart> lender_part(Call& call) {
    return std::make_unique<Lender>(call);
}

}  // namespace berm::laptop
