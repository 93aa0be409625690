#include "rig/borrower.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "remote/lent_entry.hpp"
#include "remote/manifest.hpp"
#include "remote/parcel.hpp"
#include "rig/tidying.hpp"
#include "task/store/project_file.hpp"

namespace berm::rig {
namespace {

using namespace protocol;
using remote::LentEntry;
using remote::Manifest;

Path manifest_of(const Path& item) {
    return item / Shelf::name / "manifest";
}

bool is_file(const Fact& fact) {
    return LentEntry::parse(fact.value).kind == LentEntry::Kind::file;
}

bool is_whole(const LentChanges& changes) {
    return changes.since == Manifest().digest();
}

Result<> add_lines(const Path& file, const Strings& lines) {
    const auto before = contents_of(file);
    auto text = before;
    for (const auto& line : lines) {
        if (!contains(split(before, '\n'), line)) text += line + "\n";
    }
    return text == before ? Result<>{} : replace_file(file, text, Durability::on_disk);
}

Result<> place_entry(const Path& item, const Path& path, const LentEntry& entry, const Path& arrived) {
    using Kind = LentEntry::Kind;
    const auto folder = TRY(make_folders_beneath(TRY(open_file(item, O_RDONLY | O_DIRECTORY)), path.parent()));
    const auto place = item / path;
    if (entry.kind != Kind::folder || !is_real_folder(place)) TRY(remove_tree(place));
    if (entry.kind == Kind::folder) return make_folders(place);
    if (entry.kind == Kind::link) return check(symlink(entry.text.c_str(), place.c_str()), "link", place.str());
    if (entry.kind == Kind::text) return write_file(place, entry.text, entry.mode);
    TRY(move_tree(arrived, place));
    // A build tool goes by these times.
    set_modified(folder, path.name(), entry.modified);
    return check(chmod(place.c_str(), entry.mode | S_IRUSR), "set the mode of", place.str());
}

}  // namespace

Result<> Borrower::receive(Lend lend) {
    for (const auto& [name, value] : std::exchange(lend.values, {})) hold_lent_value(name, value);
    lend_ = std::move(lend);
    return receive_content();
}

Result<> Borrower::receive_content() {
    auto message = TRY(laptop_.receive());
    auto* content = std::get_if<LentContent>(&message);
    if (content == nullptr) return unexpected(message);
    content_ = std::move(*content);
    arrived_.reset();
    TRY(host_.make_data_folder());
    std::size_t number = 0;
    for (const auto& item : content_.items) {
        for (auto files = std::ranges::count_if(item.changed, is_file); files > 0; --files) {
            if (!arrived_) arrived_.emplace(TRY(ScratchFolder::make_in(host_.data / "scratch")));
            const auto file = TRY(open_file(arrived_->path() / std::to_string(number++), O_WRONLY | O_CREAT));
            for (Content piece; !(piece = TRY(remote::as_piece(laptop_.receive()))).bytes.empty();)
                TRY(write_all(file.get(), piece.bytes));
        }
    }
    return {};
}

bool Borrower::has_earlier() const {
    const auto has_item = [this](const LentChanges& item) {
        const auto held = Manifest::load(manifest_of(shelf().item(item.name))).digest();
        return is_whole(item) || held == item.since || held == item.digest;
    };
    const auto has_context = [this](const LentChanges& context) {
        return is_whole(context) || exists(shelf().context(context.since)) || exists(shelf().context(context.digest));
    };
    return std::ranges::all_of(content_.items, has_item) && std::ranges::all_of(content_.contexts, has_context);
}

Result<> Borrower::update_item(const LentChanges& item, std::size_t& next_file) const {
    const auto folder = shelf().item(item.name);
    auto manifest = Manifest::load(manifest_of(folder));
    auto number = std::exchange(next_file, next_file + std::ranges::count_if(item.changed, is_file));
    if (manifest.digest() == item.digest) return {};
    if (is_whole(item)) manifest = {};
    // Without its manifest, an item that is only half changed comes whole next time.
    TRY(remove_tree(is_whole(item) ? folder : manifest_of(folder)));
    TRY(make_folders(manifest_of(folder).parent(), 0700));
    // Removals go first, while the folders on their way are still folders.
    for (const bool removes : {true, false}) {
        for (const auto& fact : item.changed) {
            if (fact.value.empty() != removes) continue;
            const auto path = (Path("/") / fact.name).normal().relative_to("/");
            const auto arrived = is_file(fact) ? arrived_.value().path() / std::to_string(number++) : Path();
            if (!removes) TRY(place_entry(folder, path, LentEntry::parse(fact.value), arrived));
            if (removes && exists(folder / path)) TRY(remove_tree(folder / path));
        }
    }
    manifest.apply(item.changed);
    return manifest.save(manifest_of(folder));
}

Result<> Borrower::update_context(const LentChanges& context) const {
    const auto file = shelf().context(context.digest);
    if (!exists(file)) {
        auto manifest = Manifest::load(shelf().context(context.since));
        manifest.apply(context.changed);
        if (manifest.digest() != context.digest) {
            TRY(remove_tree(shelf().context(context.since)));
            return fail("the rig's copy of the agent's files was damaged. Run the command again");
        }
        TRY(make_folders(file.parent(), 0700));
        TRY(manifest.save(file));
    }
    return place_file(latest_contexts(shelf()) / context.name, context.digest);
}

Result<> Borrower::keep_loan(const Loan& loan) {
    const auto folder = shelf().loan(loan.name);
    TRY(make_folders(folder, 0700));
    const auto& held = in_use_.emplace_back(TRY(open_file(folder, O_RDONLY | O_DIRECTORY)));
    TRY(check(flock(held.get(), LOCK_SH), "lock", folder.str()));
    TRY(add_lines(folder / "items", loan.items));
    TRY(add_lines(folder / "variables", loan.variables));
    for (const auto& [agent, digest] : loan.contexts)
        TRY(replace_file(folder / ("agent-" + agent), digest, Durability::on_disk));
    return {};
}

Result<bool> Borrower::try_to_take() {
    const auto turn = TRY(lock());
    if (!has_earlier()) return false;
    std::size_t next_file = 0;
    for (const auto& item : lend_.value().gone) {
        // The empty folder stays for `tidy`, which also removes the item's layers.
        for (const auto& name : names_in(shelf().item(item))) TRY(remove_tree(shelf().item(item) / name));
    }
    for (const auto& item : content_.items) TRY(update_item(item, next_file));
    for (const auto& context : content_.contexts) TRY(update_context(context));
    for (const auto& loan : lend_->loans) TRY(keep_loan(loan));
    return true;
}

Result<> Borrower::take_trust(const LentTrust& trust) const {
    laptop_.trust = trust;
    const auto project = TRY(Project::here());
    if (TRY(trusted_text(project.store)) == trust.project_file) return {};
    return set_trusted_text(project, trust.project_file);
}

Result<> Borrower::take(Options& settings) {
    if (!lend_) return {};
    TRY(shelf().keep_settings(lend_->home, lend_->settings));
    if (!TRY(try_to_take())) {
        TRY(laptop_.send(LacksEarlier{}));
        TRY(receive_content());
        if (!TRY(try_to_take())) return fail("the laptop did not send its files whole. Run the command again");
    }
    content_ = {};
    arrived_.reset();
    for (const auto& loan : lend_->loans) {
        if (loan.is_new) settings.add(setting::loan, {shelf().loan(loan.name).str()});
    }
    if (lend_->trust && laptop_.root.contains(TRY(real_path(".")))) TRY(take_trust(*lend_->trust));
    return laptop_.send(LoanTaken{});
}

Result<> Borrower::tidy(bool thoroughly) {
    in_use_.clear();
    if (!lend_ || !lend_->tidies || !exists(shelf().folder())) return {};
    const auto turn = TRY(lock());
    if (thoroughly) TRY(remove_tree(latest_contexts(shelf())));
    const auto kept = TRY(tidy_shelf(host_, shelf()));
    return laptop_.link.closed() ? Result<>{} : laptop_.send(kept);
}

}  // namespace berm::rig
