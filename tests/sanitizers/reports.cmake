# Gives each program of the sanitized build a way to report.
foreach(program berm ${helper_programs})
  add_library(${program}-reports OBJECT tests/sanitizers/reports.cpp)
  target_compile_definitions(${program}-reports PRIVATE BERM_PROGRAM_NAME="${program}")
  target_compile_options(${program}-reports PRIVATE -fno-sanitize=all)
  target_link_libraries(${program} PRIVATE ${program}-reports -Wl,--wrap=execve,--wrap=close_range)
endforeach()
# The unit tests start guests too, as berm does.
target_link_libraries(unit-tests PRIVATE berm-reports -Wl,--wrap=execve,--wrap=close_range)

set(reports ${CMAKE_BINARY_DIR}/libexec/berm/sanitizer-reports)
file(WRITE ${reports} "")
execute_process(COMMAND truncate --size 2M ${reports} COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${reports} DESTINATION libexec/berm)
