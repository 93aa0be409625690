"""The tests that every tier must pass. They are written for the native tier, and run again in each other. `./dev test`
runs those marked with * in all tiers but `vm`, and `./dev test vm`, `containers` and `kubernetes` all of them."""

SUITE = {
    "test_containment": """
        the_home_holds_nothing_but_the_project files_beside_the_home_and_berms_own_data_are_absent
        writes_to_the_home_reach_neither_the_host_nor_the_next_task removing_everything_leaves_the_checkout_whole
        etc_describes_the_sandbox_and_not_the_host only_harmless_devices_exist the_environment_is_an_allow_list
        a_server_on_the_hosts_loopback_is_out_of_reach *there_is_no_device_or_route_that_leads_out
        an_abstract_socket_of_the_host_is_out_of_reach a_link_in_a_toolchain_does_not_bring_its_target
        *toolchains_and_caches_are_copy_on_write caches_come_without_their_tools_settings
        copy_shows_just_what_it_names_and_writes_stay_inside""",
    "test_confinement": """
        only_unix_ip_and_routing_sockets_can_be_made user_namespaces_are_refused_unless_asked_for
        the_guest_outlives_every_signal_from_the_command""",
    "test_everyday": """
        *streams_pass_byte_for_byte output_arrives_while_the_command_runs exec_and_attach_pass_large_output_whole
        a_command_that_ends_amid_endless_input_keeps_its_output_and_status
        a_missing_or_unrunnable_command_gives_a_shells_status a_closed_output_pipe_ends_the_writer_and_keeps_its_work
        no_signal_is_blocked_or_ignored_at_the_start the_working_folder_and_umask_are_the_users orphans_are_reaped
        private_sockets_and_servers_work localhost_and_the_sandboxs_own_name_resolve
        a_background_server_lives_until_the_task_ends a_compiled_program_can_be_debugged_and_traced
        temporary_files_can_be_made_run_and_locked the_temporary_folders_have_the_usual_mode
        the_standard_devices_and_process_substitution_work a_command_can_open_terminals_of_its_own the_user_has_a_name_and_a_home""",
    "test_workspace": """
        the_project_is_at_its_own_path_on_the_tasks_branch uncommitted_work_of_every_kind_is_there
        edits_that_the_user_makes_meanwhile_do_not_reach_the_task dependency_folders_are_there_at_any_depth_and_never_come_back
        only_history_reachable_from_the_start_is_there a_file_that_differs_from_the_checkout_is_newer_than_carried_output
        changes_to_files_of_any_stacked_layer_come_back""",
    "test_renames": "git_mv_of_a_folder_comes_back_as_a_rename a_folder_of_a_cache_can_be_renamed",
    "test_export": """
        *every_kind_of_change_gives_the_tree_that_git_itself_would a_task_that_changes_nothing_has_no_branch
        many_new_files_are_converted_as_git_converts_them
        thousands_of_files_come_back side_branches_and_stashes_are_saved files_and_folders_that_the_task_made_unreadable_come_back
        a_link_to_a_host_file_comes_back_as_a_link_and_is_never_followed""",
    "test_saved_work": "edits_in_the_tasks_own_worktree_are_saved a_staged_file_comes_back",
    "test_repositories": """
        a_global_filter_runs_on_the_way_in_and_out edits_in_a_submodule_come_back_on_its_own_branch""",
    "test_uncommitted": "status_and_both_diffs_are_as_on_the_host only_what_was_staged_is_committed",
    "test_beside": "apply_takes_each_change_once sync_alone_makes_no_branch",
    "test_with": "each_repository_gets_its_branch_and_its_merge",
    "test_history": "a_merge_of_main_stays_a_merge",
    "test_kept_files": "*installs_outputs_and_the_home_outlast_the_sandbox_and_no_other_sees_them writes_to_a_copied_folder_are_named_kept_and_spared "
                       "a_copied_file_and_a_deletion_from_a_copied_folder_last",
    "test_recovery": """
        a_command_that_ignores_the_request_to_stop_is_killed work_comes_back_unasked_after_kill_9_of_the_front_process
        *work_survives_kill_9_of_the_supervisor several_commands_at_once_recover_the_work_once
        work_waits_for_a_repository_that_was_away_at_the_end""",
    "test_hidden_files": "a_hidden_file_is_in_neither_the_files_nor_the_history the_diff_of_a_running_task_does_not_delete_the_hidden_file",
    "test_copy": "files_and_folders_go_in files_and_folders_come_out",
    "test_ssh": "a_command_has_the_tasks_environment_streams_and_status one_connection_carries_commands_and_forwards_as_an_editor_needs",
    "test_git_over_ssh": "git_fetches_and_pushes_with_a_key_that_stays_in_the_agent",
    "test_limits": "forks_stop_at_the_process_limit",
    "test_terminal": """
        the_task_starts_with_the_users_size_and_modes a_resize_reaches_the_task ctrl_c_ends_the_command_and_keeps_its_work
        ctrl_c_ends_a_command_that_waits_for_input detaching_leaves_the_task_running_and_attach_goes_on
        *ctrl_d_sends_a_begun_line_and_ends_the_input_at_the_start_of_one a_full_screen_program_gets_every_key_unchanged""",
    "test_host_port": """
        only_the_named_port_is_open_and_the_log_shows_its_use a_large_body_passes_both_ways_at_once
        what_a_command_sends_as_it_exits_still_arrives a_stalled_connection_holds_up_no_other""",
    "test_allow": """
        only_the_allowed_name_is_reached_and_the_summary_says_how_to_allow_another look_ups_never_reach_the_resolver
        either_side_can_stop_writing_and_go_on_reading""",
    "test_keys": "the_key_is_taken_out_of_replies *the_key_is_put_in_wherever_clients_send_one",
    "test_live_network": """
        allow_and_revoke_change_a_running_task_and_are_logged a_published_port_is_on_the_hosts_loopback_only_until_the_task_ends""",
    "test_command_rules": "a_refusal_is_one_line_and_is_in_the_log_and_the_summary the_rules_hold_in_a_busy_task",
    "test_approvals": "a_command_waits_until_it_is_approved_and_asks_again_the_next_time",
    "test_frozen": "the_parent_of_a_frozen_path_cannot_be_moved git_works_beside_frozen_paths",
    "test_setup": """
        what_setup_leaves_in_the_home_and_in_caches_is_kept the_clean_room_never_runs_what_setup_built_from_other_files
        a_failed_setup_says_why_and_starts_nothing""",
    "test_runners": "only_reports_that_the_command_writes_count *node_test_in_a_module_that_is_run_by_itself",
    "test_loop": "each_round_is_a_new_sandbox_that_is_told_the_last_failure",
    "test_spending": "a_cap_holds_over_rounds_and_resume_raises_it",
    "test_waiting": "the_loop_comes_back_no_sooner_than_the_server_says",
}


# Where a tier differs. docs/reference/containers.md and docs/reference/kubernetes.md tell users of each.
DIFFERENCES = {
    "test_the_parent_of_a_frozen_path_cannot_be_moved": {"gvisor", "docker", "kubernetes"},
    "test_a_compiled_program_can_be_debugged_and_traced": {"gvisor"},
    "test_a_folder_of_a_cache_can_be_renamed": {"gvisor", "kubernetes"},
    "test_a_command_can_open_terminals_of_its_own": {"gvisor"},
    "test_ctrl_c_ends_the_command_and_keeps_its_work": {"gvisor"},
    "test_localhost_and_the_sandboxs_own_name_resolve": {"docker"},
    "test_user_namespaces_are_refused_unless_asked_for": {"docker", "kubernetes"},
    # A pod has nothing of the host's system.
    "test_each_repository_gets_its_branch_and_its_merge": {"kubernetes"},
    "test_toolchains_and_caches_are_copy_on_write": {"kubernetes"},
    "test_etc_describes_the_sandbox_and_not_the_host": {"kubernetes"},
}


def conformance_tests(short):
    """As (module, function)."""
    return {(module, "test_" + name.lstrip("*")) for module, names in SUITE.items() for name in names.split()
            if name.startswith("*") or not short}
