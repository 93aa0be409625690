#include "task/store/attempts.hpp"

#include <boost/describe.hpp>

#include "base/json.hpp"

namespace berm {

// The stored format: each struct is a JSON object with these keys.
BOOST_DESCRIBE_STRUCT(Attempts, (), (count, chosen, is_users_choice, given_tip))
BOOST_DESCRIBE_STRUCT(Membership, (), (main, number, left_at, sandboxes))
BOOST_DESCRIBE_STRUCT(Ranking, (), (rows, cross_tested))
BOOST_DESCRIBE_STRUCT(AttemptRow, (),
                      (number, task, worker, state, commit, rounds, green, steps_done, steps, verdict, tests_failed,
                       held_out_passed, held_out_failed, blocking, asking, is_proved, proved, unloadable, others_tests,
                       others_tests_failed, others_failed, code_lines, test_lines, behind_on))

namespace {

constexpr const char* attempts_file = "attempts.json";
constexpr const char* membership_file = "attempt-of.json";
constexpr const char* ranking_file = "ranking.json";

template <class Value>
constexpr bool is_plain_struct = boost::describe::has_describe_members<Value>::value;
template <class Struct>
using FieldsOf = boost::describe::describe_members<Struct, boost::describe::mod_public>;

template <class Value>
Json plain_to_json(const Value& value) {
    if constexpr (is_plain_struct<Value>) {
        boost::json::object fields;
        boost::mp11::mp_for_each<FieldsOf<Value>>(
            [&](auto field) { fields[field.name] = plain_to_json(value.*field.pointer); });
        return fields;
    } else if constexpr (std::is_same_v<Value, std::string>) {
        return to_json(value);
    } else if constexpr (requires { value.has_value(); }) {
        return or_null(value);
    } else if constexpr (requires { value.size(); }) {
        boost::json::array items;
        for (const auto& item : value) items.push_back(plain_to_json(item));
        return items;
    } else {
        return value;
    }
}

// Throws where a key is missing or has the wrong type.
template <class Value>
void plain_from_json(const Json& json, Value& value) {
    if constexpr (is_plain_struct<Value>) {
        boost::mp11::mp_for_each<FieldsOf<Value>>(
            [&](auto field) { plain_from_json(json.at(field.name), value.*field.pointer); });
    } else if constexpr (std::is_same_v<Value, std::string>) {
        value = text_of(json);
    } else if constexpr (requires { value.has_value(); }) {
        if (!json.is_null()) plain_from_json(json, value.emplace());
    } else if constexpr (requires { value.size(); }) {
        for (const auto& item : json.as_array()) plain_from_json(item, value.emplace_back());
    } else if constexpr (std::is_same_v<Value, bool>) {
        value = json.as_bool();
    } else {
        value = json.to_number<Value>();
    }
}

template <class Struct>
Result<std::optional<Struct>> read_plain(const Path& file, std::string_view remedy) {
    const auto text = read_file(file);
    if (!text && text.error().code == ENOENT) return std::nullopt;
    if (!text) return Failure(text.error());
    try {
        Struct whole;
        plain_from_json(parse_json(*text).value(), whole);
        return std::optional(std::move(whole));
    } catch (const std::exception&) {
        return fail("{} is damaged. {}", file, remedy);
    }
}

template <class Struct>
Result<> save_plain(const Path& file, const Struct& whole) {
    return replace_file(file, json_line(plain_to_json(whole)), Durability::on_disk);
}

}  // namespace

Result<std::optional<Attempts>> read_attempts(const Path& task_folder) {
    return read_plain<Attempts>(task_folder / attempts_file, "Remove it, and each attempt is a task of its own");
}

Result<> save_attempts(const TaskFolder& main, const Attempts& attempts) {
    return save_plain(main.path() / attempts_file, attempts);
}

Result<std::optional<Membership>> read_membership(const Path& task_folder) {
    auto found =
        TRY(read_plain<Membership>(task_folder / membership_file, "Remove it, and the attempt is a task of its own"));
    if (!found || !TaskName::parse(found->main)) return std::nullopt;
    const auto main = task_folder.parent() / found->main;
    const auto attempts = exists(main / "task.json") ? TRY(read_attempts(main)) : std::nullopt;
    return attempts && found->number <= attempts->count ? found : std::nullopt;
}

Result<> save_membership(const TaskFolder& attempt, const Membership& membership) {
    return save_plain(attempt.path() / membership_file, membership);
}

Result<TaskName> name_of_attempt(const TaskName& main, std::size_t number) {
    auto name = TaskName::parse(fmt::format("{}.{}", main, number));
    return name ? name : fail("--name: {} leaves no room for an attempt's number. Give a shorter name", main);
}

Result<Path> main_task_folder(const Path& task_folder) {
    const auto membership = TRY(read_membership(task_folder));
    return membership ? task_folder.parent() / membership->main : task_folder;
}

Result<std::size_t> attempt_number(const Path& task_folder) {
    if (const auto membership = TRY(read_membership(task_folder))) return membership->number;
    return TRY(read_attempts(task_folder)).value_or(Attempts{}).chosen.value_or(1);
}

bool is_queued(const Store& store, const TaskRecord& record) {
    if (!record.loop || record.loop->rounds != 0 || record.loop->is_under_way) return false;
    const auto membership = read_membership(store.path_of(record.name.str())).value_or(std::nullopt);
    if (!membership) return false;
    const auto main = TaskFolder::open(store.path_of(membership->main));
    return main && main->is_running();
}

Strings main_task_names(const Store& store) {
    auto names = store.task_names();
    std::erase_if(names, [&](const std::string& name) {
        return read_membership(store.path_of(name)).value_or(std::nullopt).has_value();
    });
    return names;
}

Result<std::optional<std::string>> describe_attempts(const Task& task) {
    if (const auto membership = TRY(read_membership(task.folder.path())))
        return fmt::format("this is attempt {} of {}", membership->number, membership->main);
    const auto attempts = TRY(read_attempts(task.folder.path()));
    if (!attempts) return std::nullopt;
    return fmt::format("{}, and {} is chosen. `berm compare {}` shows them", attempts->count,
                       attempts->chosen ? fmt::format("attempt {}", *attempts->chosen) : "none", task.name());
}

Result<std::vector<Attempt>> attempts_of(const Task& main) {
    const auto count = TRY(read_attempts(main.folder.path())).value_or(Attempts{}).count;
    std::vector<Attempt> attempts;
    for (std::size_t number = 1; number <= count; ++number) {
        const auto folder = main.folder.path().parent() / TRY(name_of_attempt(main.name(), number)).str();
        // Another task may have taken the name of an attempt that was removed.
        auto membership = exists(folder / "task.json") ? TRY(read_membership(folder)) : std::nullopt;
        if (membership) attempts.push_back({TRY(Task::load(folder)), std::move(*membership)});
    }
    return attempts;
}

Result<std::vector<Attempt>> attempts_behind(const Task& main) {
    const auto chosen = TRY(read_attempts(main.folder.path())).value_or(Attempts{}).chosen;
    auto attempts = TRY(attempts_of(main));
    std::erase_if(attempts, [&](const Attempt& one) { return chosen && one.membership.number != chosen; });
    if (chosen && attempts.empty())
        return fail("the attempt that {0} has its work from is gone. Take another with `berm compare {0} --choose N`",
                    main.name());
    return attempts;
}

Result<Ranking> stored_ranking(const Path& task_folder) {
    return TRY(read_plain<Ranking>(task_folder / ranking_file, "`berm compare` writes it anew")).value_or(Ranking{});
}

Result<> save_ranking(const TaskFolder& main, const Ranking& ranking) {
    return save_plain(main.path() / ranking_file, ranking);
}

std::string comparison_as_json(const TaskName& main, const Attempts& attempts, const Ranking& ranking) {
    return json_line(boost::json::object{{"name", main.str()},
                                         {"chosen", or_null(attempts.chosen)},
                                         {"chosen_by_user", attempts.chosen && attempts.is_users_choice},
                                         {"cross_tested", !ranking.cross_tested.empty()},
                                         {"attempts", plain_to_json(ranking.rows)}});
}

}  // namespace berm
