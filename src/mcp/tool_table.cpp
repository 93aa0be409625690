#include "mcp/tools.hpp"

namespace berm::mcp {
namespace {

using boost::json::object;

struct Parameter {
    const char* name;
    const char* type;
    bool required;
    const char* description;
};

struct Tool {
    const char* name;
    Result<std::string> (Tools::*run)(const Json&);
    bool only_reads;
    const char* description;
    std::vector<Parameter> parameters;
};

const std::vector<Tool>& all_tools() {
    constexpr Parameter task{"task", "string", false, "The task's name. By default, the one started last"};
    constexpr Parameter path{"path", "string", true, "A path in the sandbox, absolute or from the project's folder"};
    static const std::vector<Tool> tools{
        {"start_task",
         &Tools::start_task,
         false,
         "Start a sandbox with a private copy of the project. The name of a task that you finished goes on with it.",
         {{"name", "string", false, "Letters, digits, '.', '_' and '-'. Its branch is agent/NAME"}}},
        {"run_command",
         &Tools::run_command,
         false,
         "Run a shell command in the sandbox. Returns its output and exit status.",
         {{"command", "string", true, "For sh -c"},
          {"stdin", "string", false, "Its input"},
          {"timeout_seconds", "integer", false, "120 by default, and at most 3600"},
          task}},
        {"read_file",
         &Tools::read_file,
         true,
         "Read a text file of the sandbox, of up to 4M.",
         {path, {"first_line", "integer", false, "From 1"}, {"lines", "integer", false, "2000 by default"}, task}},
        {"write_file",
         &Tools::write_file,
         false,
         "Write a file in the sandbox, and make its folders.",
         {path, {"content", "string", true, "The whole file"}, task}},
        {"edit_file",
         &Tools::edit_file,
         false,
         "Replace text in a file of the sandbox.",
         {path,
          {"old_text", "string", true, "Exactly as it stands, and found only once"},
          {"new_text", "string", true, "What takes its place"},
          {"replace_all", "boolean", false, "Replace it wherever it is found"},
          task}},
        {"show_diff",
         &Tools::show_diff,
         true,
         "Show what the task has changed so far.",
         {{"stat", "boolean", false, "Only count the lines of each file"}, task}},
        {"show_review",
         &Tools::show_review,
         true,
         "Show what the user will be told about the task: its changes, what keeps it from merging, and what it was "
         "refused.",
         {task}},
        {"finish_task",
         &Tools::finish_task,
         false,
         "End the sandbox. Its work becomes a branch, which only the user can merge.",
         {task}},
    };
    return tools;
}

Result<> check_arguments(const Tool& tool, const object& given) {
    Strings names;
    for (const auto& parameter : tool.parameters) {
        names.emplace_back(parameter.name);
        const auto* value = given.if_contains(parameter.name);
        if (value == nullptr || value->is_null()) {
            if (parameter.required) return fail("{} needs `{}`", tool.name, parameter.name);
            continue;
        }
        const std::string_view type = parameter.type;
        const bool fits = (type == "string" && value->is_string()) || (type == "boolean" && value->is_bool()) ||
                          (type == "integer" && value->is_int64() && value->get_int64() > 0);
        if (!fits) return fail("`{}` takes a {}", parameter.name, type == "integer" ? "positive integer" : type);
        const bool is_argument = contains(Strings{"command", "path", "name"}, parameter.name);
        if (is_argument && (contains(value->get_string(), '\0') || value->get_string().size() > 100'000))
            return fail("`{}` has a NUL or is over 100,000 bytes. Put it in a file", parameter.name);
    }
    for (const auto& field : given) {
        if (!contains(names, std::string(field.key())))
            return fail("{} takes no `{}`, only {}. Only the user sets a sandbox's policy", tool.name,
                        std::string(field.key()).substr(0, 100), join(names, ", "));
    }
    return {};
}

}  // namespace

boost::json::array Tools::describe() {
    boost::json::array described;
    for (const auto& tool : all_tools()) {
        object properties;
        boost::json::array required;
        for (const auto& parameter : tool.parameters) {
            properties[parameter.name] = object{{"type", parameter.type}, {"description", parameter.description}};
            if (parameter.required) required.emplace_back(parameter.name);
        }
        described.push_back(object{{"name", tool.name},
                                   {"description", tool.description},
                                   {"inputSchema", object{{"type", "object"},
                                                          {"properties", properties},
                                                          {"required", required},
                                                          {"additionalProperties", false}}},
                                   {"annotations", object{{"readOnlyHint", tool.only_reads}}}});
    }
    return described;
}

bool Tools::has(std::string_view name) {
    return std::ranges::find(all_tools(), name, &Tool::name) != all_tools().end();
}

Result<std::string> Tools::call(std::string_view name, const Json& arguments) {
    const auto& tool = *std::ranges::find(all_tools(), name, &Tool::name);
    TRY(check_arguments(tool, object_at(arguments, "")));
    forget_what_ended();
    return (this->*tool.run)(arguments);
}

}  // namespace berm::mcp
