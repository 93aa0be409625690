#include "rig/worker.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "commands/options.hpp"
#include "remote/laptop_link.hpp"
#include "rig/borrower.hpp"
#include "rig/mirrors.hpp"

namespace berm::rig {
namespace {

using namespace protocol;

// An option's path is the laptop's, and must never mean the rig's own file of that name.
Result<Options> options_on_rig(const remote::Laptop& laptop, const Command& command,
                               const std::vector<NamedValues>& typed) {
    Options options;
    for (auto [name, values] : typed) {
        const auto own = std::ranges::find(command.options, std::string_view(name), &OptionSpec::name);
        const OptionSpec* spec = own != command.options.end() ? &*own : setting_with_option(name);
        if (name == cli::repo_option.name) spec = &cli::repo_option;
        if (spec == nullptr) return fail("the rig's berm has no option --{}. Install one release on both ends", name);
        for (auto& value : values) {
            // A pattern that starts with a slash may also be meant from the project's top.
            const bool is_in_project = spec->takes == Takes::glob && Mirrors::current().has_path(value);
            if (setting_with_option(name) != nullptr && spec->takes != Takes::glob)
                value = Shelf(laptop.root).value_for(*setting_with_option(name), value);
            else if (spec->takes == Takes::path || is_in_project)
                value = laptop.on_rig(value).str() + (value.ends_with('/') ? "/" : "");
        }
        options.add(*spec, values);
    }
    return options;
}

Result<RunCommand> await_command(const remote::Laptop& laptop, Mirrors& mirrors, Borrower& borrower) {
    while (true) {
        auto message = TRY(laptop.receive());
        if (auto* request = std::get_if<RunCommand>(&message)) return std::move(*request);
        if (auto* lend = std::get_if<Lend>(&message)) {
            TRY(borrower.receive(std::move(*lend)));
            continue;
        }
        auto* checkouts = std::get_if<SendCheckouts>(&message);
        if (checkouts == nullptr) return unexpected(message);
        TRY(mirrors.receive(std::move(*checkouts)));
    }
}

Result<Arguments> prepare_command(remote::Laptop& laptop, const Host& host, Mirrors& mirrors, const Command& command,
                                  const RunCommand& request) {
    if (request.laptop.empty() || request.laptop.find_first_not_of("0123456789abcdef") != std::string::npos)
        return fail("the laptop's name is damaged. Remove rigs/laptop from berm's data folder there");
    laptop.rig = request.rig;
    laptop.notices = request.notices;
    laptop.root = laptops_folder(host) / request.laptop;
    TRY(mirrors.update(command.checkout));
    TRY(mirrors.check_for(command, request.tasks));
    TRY(mirrors.enter(request.directory));
    return Arguments{TRY(options_on_rig(laptop, command, request.options)),
                     TRY(options_on_rig(laptop, command, request.sandbox)), request.tasks, request.operand,
                     request.words};
}

Result<int> work(remote::Laptop& laptop, const std::vector<cli::Section>& commands, const cli::Runner& run) {
    const auto host = TRY(Host::find());
    Mirrors mirrors(laptop, host);
    Borrower borrower(laptop, host);
    const auto request = TRY(await_command(laptop, mirrors, borrower));
    const auto* command = cli::find_command(commands, request.command);
    if (command == nullptr) return fail("the rig's berm has no command {}", request.command);
    auto arguments = prepare_command(laptop, host, mirrors, *command, request);
    if (const auto taken = arguments ? borrower.take(arguments->sandbox) : Result<>{}; !taken)
        arguments = Failure(taken.error());
    auto outcome = arguments ? run(*command, *arguments) : Failure(arguments.error());
    // What a start lacks, such as an agent or its key, it lacks on this machine.
    if (!outcome && command->runs_sandboxes()) outcome.error().message.insert(0, fmt::format("on {}: ", request.rig));
    const int status = cli::exit_status_of(*command, outcome);
    auto returned = mirrors.return_work();
    const bool clears_all = arguments && request.command == "gc" && arguments->options.has(cli::all_option);
    if (const auto tidied = borrower.tidy(clears_all); !tidied)
        say("what the laptop has lent stays for now: " + tidied.error().message);
    if (returned && arguments && request.command == "gc")
        returned = mirrors.tidy(arguments->options.has(cli::all_option));
    return returned ? status : cli::exit_status_of(*command, Failure(returned.error()));
}

}  // namespace

int work_for_laptop(Fd server, const std::vector<cli::Section>& commands, const cli::Runner& run) {
    const int socket = server.get();
    remote::Laptop laptop{RigLink::Peer(std::move(server)), socket};
    remote::set_laptop(laptop);
    const auto status = work(laptop, commands, run);
    if (!status) best_effort(laptop.send(Failed{status.error().message}));
    return status.value_or(2);
}

}  // namespace berm::rig
