# The units that clang-tidy checks. Much of its time goes on the system's headers, once for each unit, so folders are
# joined into as few units as there are programs. Two folders in one unit must not have private names in common.
set(units
    "helpers/guest transfer command_rules"
    "helpers/gateway base"
    "helpers/dialler tiers"
    "helpers/docker protocol boundary"
    "helpers/unpack task"
    "helpers/quarantine layers engine"
    "helpers/results verdict mcp"
    "helpers/inspect helpers/dockerfile settings"
    "helpers/review review"
    "helpers/ssh git images"
    "helpers/build"
    "toml agents planner"
    "remote commands laptop rig"
    "cli")

file(GLOB_RECURSE others CONFIGURE_DEPENDS src/*.cpp tools/*.cpp)
function(lint_unit name)
  add_library(lint-${name} OBJECT ${ARGN})
  target_link_libraries(lint-${name} PRIVATE base)
  # Folders that never meet in the build may shadow each other's names here.
  target_compile_options(lint-${name} PRIVATE -Wno-shadow)
  set_target_properties(lint-${name} PROPERTIES EXPORT_COMPILE_COMMANDS ON)
endfunction()

foreach(unit ${units})
  string(REPLACE " " ";" folders ${unit})
  list(TRANSFORM folders REPLACE ".+" "src/\\0/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folders})
  list(FILTER sources EXCLUDE REGEX "/system/posix\\.cpp$") # it defines what linux.cpp does
  list(REMOVE_ITEM others ${sources})
  string(MAKE_C_IDENTIFIER ${unit} name)
  lint_unit(${name} ${sources})
endforeach()
lint_unit(others ${others})
set_target_properties(unit-tests posix-tests PROPERTIES EXPORT_COMPILE_COMMANDS ON)
