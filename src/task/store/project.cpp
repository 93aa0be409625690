#include "task/store/project.hpp"

#include "task/store/moved_store.hpp"
#include "task/store/outside_projects.hpp"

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
    auto store = TRY(find_store(host.data, *repository));
    return Project{std::move(host), std::move(directory), std::move(*repository), std::move(store)};
}

Result<Project> Project::with_temporary_objects() const {
    if (lasting) return *this;
    TRY(host.make_data_folder());
    TRY(store.make(repository.common_directory));
    return Project{host,  directory, TRY(repository.with_temporary_objects(store.scratch())),
                   store, tiers,     std::make_shared<const Project>(*this)};
}

Repository Project::checkout_of(const TaskRecord& record) const {
    if (record.checkout == repository.top) return repository;
    const auto other = repository.related(record.checkout);
    return other && other->common_directory == repository.common_directory ? *other : repository;
}

}  // namespace berm
