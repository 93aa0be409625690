#include "task/project.hpp"

#include "task/outside_projects.hpp"

namespace berm {

Result<Project> Project::here() {
    auto host = TRY(Host::find());
    auto directory = TRY(real_path("."));
    auto plain = plain_folder_around(host, directory);
    auto repository = plain ? std::move(*plain) : Repository::around(directory);
    if (!repository && directory == host.home) {
        return fail("this is your home folder, and a task sees one project only. Go to a project's git repository");
    }
    if (!repository) return Failure(repository.error());
    auto store = Store::of_repository(host.data, repository->common_directory);
    return Project{std::move(host), std::move(directory), std::move(*repository), std::move(store)};
}

Repository Project::checkout_of(const TaskRecord& record) const {
    if (record.checkout == repository.top) return repository;
    const auto other = Repository::at(record.checkout);
    return other && other->common_directory == repository.common_directory ? *other : repository;
}

}  // namespace berm
