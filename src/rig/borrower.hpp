#pragma once

// Takes what the laptop lends in one call onto its shelf, and clears from there what no task needs any more.

#include "base/tree.hpp"
#include "remote/laptop_link.hpp"
#include "settings/lent.hpp"

namespace berm::rig {

class Borrower {
public:
    Borrower(remote::Laptop& laptop, Host host) : laptop_(laptop), host_(std::move(host)) {}

    // Takes the content that follows the message.
    Result<> receive(protocol::Lend lend);
    // Comes once the worker is in the project. It adds a new loan to the `settings`.
    Result<> take(Options& settings);
    // Comes after the command. With `thoroughly`, what only saves time goes too.
    Result<> tidy(bool thoroughly);

private:
    [[nodiscard]] Shelf shelf() const { return Shelf(laptop_.root); }
    [[nodiscard]] Result<Fd> lock() const { return locked_file(shelf().folder() / "lock"); }
    Result<> receive_content();
    [[nodiscard]] bool has_earlier() const;
    [[nodiscard]] Result<> update_item(const protocol::LentChanges& item, std::size_t& next_file) const;
    [[nodiscard]] Result<> update_context(const protocol::LentChanges& context) const;
    Result<> keep_loan(const protocol::Loan& loan);
    Result<bool> try_to_take();
    [[nodiscard]] Result<> take_trust(const protocol::LentTrust& trust) const;

    remote::Laptop& laptop_;
    Host host_;
    std::optional<protocol::Lend> lend_;
    protocol::LentContent content_;
    std::optional<ScratchFolder> arrived_;  // the files, by their numbers
    std::vector<Fd> in_use_;                // they keep a loan until a task has it on record
};

}  // namespace berm::rig
