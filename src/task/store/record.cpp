#include "task/store/record.hpp"

#include "task/store/evidence_json.hpp"

namespace berm {
namespace {

using boost::json::array;
using boost::json::object;

constexpr std::array<std::string_view, 6> ending_names{"none",    "exited",     "timed-out",
                                                       "stopped", "over-limit", "interrupted"};

std::vector<Path> paths_of(const Json& value) {
    const auto names = strings_of(value);
    return {names.begin(), names.end()};
}

Timestamp time_of(const Json& value) {
    // A damaged time need not keep the user from the task's work.
    constexpr std::int64_t year_9999 = 253'370'764'800'000;
    return Timestamp(std::chrono::milliseconds(std::clamp<std::int64_t>(value.as_int64(), 0, year_9999)));
}

// For a field that earlier records of this format lack.
const Json* optional_field(const Json& value, std::string_view name) {
    const auto* field = value.as_object().if_contains(name);
    return field != nullptr && !field->is_null() ? field : nullptr;
}

object options_to_json(const Options& options) {
    object fields;
    for (const auto& [name, values] : options.values()) fields[name] = to_json(values);
    return fields;
}

Json agent_to_json(const AgentRun& agent) {
    return object{{"name", to_json(agent.name)},
                  {"prompt", agent.prompt ? to_json(*agent.prompt) : Json()},
                  {"arguments", to_json(agent.arguments)}};
}

Options options_of(const Json& value) {
    Options::Values values;
    for (const auto& option : value.as_object()) {
        // A flag may be stored with no value.
        values[option.key()] = option.value().as_array().empty() ? Strings{"true"} : strings_of(option.value());
    }
    return Options(values);
}

Json given_to_json(const Given& given) {
    array repositories;
    for (const auto& one : given.repositories) {
        array bases;
        for (const auto& base : one.bases) bases.emplace_back(base.str());
        repositories.push_back(object{{"prefix", to_json(one.prefix.str())},
                                      {"start", one.start.str()},
                                      {"layer", to_json(one.layer)},
                                      {"stands_for", or_null(one.stands_for)},
                                      {"bases", bases},
                                      {"bases_layer", to_json(one.bases_layer)}});
    }
    return object{{"repositories", repositories},
                  {"carried", to_json(names_of(given.carried))},
                  {"carried_layers", to_json(given.carried_layers)},
                  {"hidden", to_json(given.hidden)}};
}

Result<Given> given_of(const Json& value) {
    Given given{.carried = paths_of(value.at("carried")), .carried_layers = strings_of(value.at("carried_layers"))};
    for (const auto& one : value.at("repositories").as_array()) {
        auto start = TRY(ObjectId::parse(text_of(one.at("start"))));
        given.repositories.push_back({text_of(one.at("prefix")), std::move(start), text_of(one.at("layer"))});
        if (const auto* real = optional_field(one, "stands_for"))
            given.repositories.back().stands_for = TRY(ObjectId::parse(text_of(*real)));
        for (const auto& base : array_at(one, "/bases"))
            given.repositories.back().bases.push_back(TRY(ObjectId::parse(text_of(base))));
        given.repositories.back().bases_layer = text_at(one, "/bases_layer");
    }
    if (const auto* hidden = optional_field(value, "hidden")) given.hidden = strings_of(*hidden);
    return given;
}

Json kept_to_json(const KeptState& kept) {
    return object{{"shares", to_json(names_of(kept.places.shares))},
                  {"copies", to_json(names_of(kept.places.copies))},
                  {"given_in_home", to_json(names_of(kept.places.given_in_home))},
                  {"outputs", to_json(kept.outputs)},
                  {"copies_written", to_json(kept.copies_written)},
                  {"size", kept.size.count}};
}

KeptState kept_of(const Json& value) {
    return {{paths_of(value.at("shares")), paths_of(value.at("copies")), paths_of(value.at("given_in_home"))},
            strings_of(value.at("outputs")),
            strings_of(value.at("copies_written")),
            {value.at("size").to_number<std::uint64_t>()}};
}

Json loop_to_json(const LoopState& loop) {
    return object{{"steps", to_json(loop.steps)},
                  {"command", to_json(loop.command)},
                  {"green", loop.green.str()},
                  {"steps_done", loop.steps_done},
                  {"rounds", loop.rounds},
                  {"failure", to_json(loop.failure)},
                  {"is_under_way", loop.is_under_way},
                  {"branch_has_attempt", loop.branch_has_attempt},
                  {"accepted", to_json(loop.accepted)},
                  {"half_done", or_null(loop.half_done)},
                  {"before_move",
                   loop.before_move ? Json(array{loop.before_move->base.str(), loop.before_move->tip.str()}) : Json()}};
}

Result<LoopState> loop_of(const Json& value) {
    auto green = TRY(ObjectId::parse(text_of(value.at("green"))));
    const auto* accepted = optional_field(value, "accepted");
    std::optional<Work> before_move;
    if (const auto* ids = optional_field(value, "before_move"))
        before_move = {TRY(ObjectId::parse(text_of(ids->at(0)))), TRY(ObjectId::parse(text_of(ids->at(1))))};
    std::optional<ObjectId> half_done;
    if (const auto* tree = optional_field(value, "half_done")) half_done = TRY(ObjectId::parse(text_of(*tree)));
    return LoopState{strings_of(value.at("steps")),
                     strings_of(value.at("command")),
                     std::move(green),
                     value.at("steps_done").to_number<std::size_t>(),
                     value.at("rounds").to_number<int>(),
                     text_of(value.at("failure")),
                     value.at("is_under_way").as_bool(),
                     value.at("branch_has_attempt").as_bool(),
                     accepted != nullptr ? strings_of(*accepted) : Strings{},
                     before_move,
                     half_done};
}

array verifications_to_json(const std::vector<Verification>& all) {
    array items;
    for (const auto& one : all) {
        array objections;
        for (const auto& [fault, reason] : one.objections)
            objections.push_back(object{{"kind", name_of(fault)}, {"reason", to_json(reason)}});
        items.push_back(object{{"commit", one.commit.str()},
                               {"tree", one.tree.str()},
                               {"gates", to_json(one.gates)},
                               {"status", one.status},
                               {"explanation", to_json(one.explanation)},
                               {"output", to_json(one.output)},
                               {"objections", objections},
                               {"tests", evidence_to_json(one.tests)},
                               {"held_out", held_out_to_json(one.held_out)},
                               {"is_proved", one.is_proved},
                               {"rerun_files", to_json(one.rerun_files)}});
    }
    return items;
}

Result<Verification> verification_of(const Json& value) {
    auto commit = TRY(ObjectId::parse(text_of(value.at("commit"))));
    auto tree = TRY(ObjectId::parse(text_of(value.at("tree"))));
    Verification found{std::move(commit),
                       std::move(tree),
                       text_of(value.at("gates")),
                       value.at("status").to_number<int>(),
                       text_of(value.at("explanation")),
                       text_of(value.at("output"))};
    // A record without objections has a verdict that rests on the exit status.
    if (optional_field(value, "objections") == nullptr && found.status != 0) found.objections = {{Fault::unverified}};
    for (const auto& one : array_at(value, "/objections")) {
        auto& objection = found.objections.emplace_back(Fault::unverified, text_of(one.at("reason")));
        for (const auto fault : {Fault::changed_test, Fault::already_failing}) {
            if (name_of(fault) == text_of(one.at("kind"))) objection.fault = fault;
        }
    }
    if (const auto* tests = optional_field(value, "tests")) found.tests = evidence_of(*tests);
    if (const auto* held_out = optional_field(value, "held_out")) found.held_out = held_out_of(*held_out);
    if (const auto* proved = optional_field(value, "is_proved")) found.is_proved = proved->as_bool();
    if (const auto* files = optional_field(value, "rerun_files")) found.rerun_files = strings_of(*files);
    return found;
}

// Throws where a field is missing or of the wrong type.
Result<TaskRecord> record_of(const Json& value) {
    if (const auto format = value.at("format").as_int64(); format != record_format) {
        return fail("it has format {}, from a newer berm. Upgrade berm to open it", format);
    }
    auto name = TRY(TaskName::parse(text_of(value.at("name"))));
    auto start = TRY(ObjectId::parse(text_of(value.at("start"))));
    TaskRecord record{std::move(name), std::move(start), time_of(value.at("created"))};
    record.checkout = text_of(value.at("checkout"));
    record.directory = text_of(value.at("directory"));
    record.command = strings_of(value.at("command"));
    record.options = options_of(value.at("options"));
    if (const auto* configured = optional_field(value, "configured")) record.configured = options_of(*configured);
    if (const auto* approved = optional_field(value, "approved")) record.approved = strings_of(*approved);
    if (const auto* agent = optional_field(value, "agent")) {
        record.agent = {text_of(agent->at("name")), std::nullopt, strings_of(agent->at("arguments"))};
        if (const auto* prompt = optional_field(*agent, "prompt")) record.agent->prompt = text_of(*prompt);
    }
    if (const auto* kept = optional_field(value, "kept_in_home")) record.kept_in_home = paths_of(*kept);
    if (const auto* paths = optional_field(value, "network_paths")) record.network_paths = strings_of(*paths);
    if (const auto* opened = optional_field(value, "opened_for_agent")) record.opened_for_agent = strings_of(*opened);
    if (const auto* foreign = optional_field(value, "start_is_foreign")) record.start_is_foreign = foreign->as_bool();
    if (const auto* loop = optional_field(value, "loop")) record.loop = TRY(loop_of(*loop));
    for (const auto& one : array_at(value, "/verifications")) record.verifications.push_back(TRY(verification_of(one)));
    if (const auto* branch = optional_field(value, "started_on")) record.started_on = text_of(*branch);
    record.throwaway = value.at("throwaway").as_bool();
    record.sandbox_number = value.at("sandbox_number").to_number<int>();
    record.isolation = text_of(value.at("isolation"));
    for (const auto& feature : value.at("features").as_object())
        record.features.emplace_back(feature.key(), text_of(feature.value()));
    record.allowed_later = strings_of(value.at("allowed_later"));
    record.sandbox_started = time_of(value.at("sandbox_started"));
    if (!value.at("unexported").is_null()) record.unexported = TRY(given_of(value.at("unexported")));
    const auto* ending = std::ranges::find(ending_names, text_of(value.at("ending")));
    if (ending == ending_names.end()) return fail("it is damaged");
    record.ending = static_cast<Ending>(ending - ending_names.begin());
    if (!value.at("exit_code").is_null()) record.exit_code = value.at("exit_code").to_number<int>();
    record.notices = strings_of(value.at("notices"));
    if (!value.at("taken").is_null()) record.taken = TRY(ObjectId::parse(text_of(value.at("taken"))));
    if (!value.at("taken_as").is_null()) record.taken_as = TRY(ObjectId::parse(text_of(value.at("taken_as"))));
    record.conflicts = strings_of(value.at("conflicts"));
    record.markers_in_history = value.at("markers_in_history").as_bool();
    record.submodules = paths_of(value.at("submodules"));
    record.kept_layers = paths_of(value.at("kept_layers"));
    if (const auto* kept = optional_field(value, "kept")) record.kept = kept_of(*kept);
    record.worktree = text_of(value.at("worktree"));
    return record;
}

}  // namespace

std::string_view name_of(Ending ending) {
    return ending_names.at(static_cast<std::size_t>(ending));
}

std::string to_text(const TaskRecord& record) {
    object features;
    for (const auto& [name, value] : record.features) features[name] = to_json(value);
    return json_line(object{
        {"format", record_format},
        {"name", record.name.str()},
        {"start", record.start.str()},
        {"created", record.created.time_since_epoch().count()},
        {"checkout", to_json(record.checkout.str())},
        {"directory", to_json(record.directory.str())},
        {"command", to_json(record.command)},
        {"options", options_to_json(record.options)},
        {"configured", options_to_json(record.configured)},
        {"approved", to_json(record.approved)},
        {"agent", record.agent ? agent_to_json(*record.agent) : Json()},
        {"kept_in_home", to_json(names_of(record.kept_in_home))},
        {"network_paths", to_json(record.network_paths)},
        {"opened_for_agent", to_json(record.opened_for_agent)},
        {"start_is_foreign", record.start_is_foreign},
        {"loop", record.loop ? loop_to_json(*record.loop) : Json()},
        {"verifications", verifications_to_json(record.verifications)},
        {"started_on", record.started_on ? to_json(*record.started_on) : Json()},
        {"throwaway", record.throwaway},
        {"sandbox_number", record.sandbox_number},
        {"isolation", to_json(record.isolation)},
        {"features", features},
        {"allowed_later", to_json(record.allowed_later)},
        {"sandbox_started", record.sandbox_started.time_since_epoch().count()},
        {"unexported", record.unexported ? given_to_json(*record.unexported) : Json()},
        {"ending", name_of(record.ending)},
        {"exit_code", or_null(record.exit_code)},
        {"notices", to_json(record.notices)},
        {"taken", or_null(record.taken)},
        {"taken_as", or_null(record.taken_as)},
        {"conflicts", to_json(record.conflicts)},
        {"markers_in_history", record.markers_in_history},
        {"submodules", to_json(names_of(record.submodules))},
        {"kept_layers", to_json(names_of(record.kept_layers))},
        {"kept", kept_to_json(record.kept)},
        {"worktree", to_json(record.worktree.str())},
    });
}

Result<TaskRecord> parse_record(std::string_view text) {
    try {
        return record_of(parse_json(text).value());
    } catch (const std::exception&) {
        return fail("it is damaged");
    }
}

}  // namespace berm
