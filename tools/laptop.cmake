# The laptop's programs: berm without the sandbox, and the helpers that it starts.
#
# Beside the full build they go into laptop/, and cost only their linking. They share its libraries, and name system/posix.cpp
# first, so the linker never takes system/linux.cpp. If posix.cpp lacked a function, both would be linked, and would clash.
add_library(posix OBJECT src/base/system/posix.cpp)
target_link_libraries(posix PRIVATE base)
if(NOT APPLE)
  target_precompile_headers(posix REUSE_FROM base)
endif()
add_custom_target(laptop-programs)

function(laptop_program name folder main library)
  add_executable(laptop-${name} ${main})
  target_link_libraries(laptop-${name} PRIVATE posix ${library})
  if(NOT APPLE)
    target_link_libraries(laptop-${name} PRIVATE -pie -static-libstdc++ -static-libgcc)
  endif()
  add_dependencies(laptop-programs laptop-${name})
  if(BERM_LAPTOP)
    install(TARGETS laptop-${name} DESTINATION ${folder})
  else()
    set(folder laptop/${folder})
    install(TARGETS laptop-${name} DESTINATION ${folder} COMPONENT laptop EXCLUDE_FROM_ALL)
  endif()
  set_target_properties(laptop-${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder})
endfunction()

laptop_program(berm bin src/laptop/main.cpp laptop)
foreach(helper inspect quarantine)
  laptop_program(berm-${helper} libexec/berm src/helpers/${helper}/main.cpp ${helper}-helper)
endforeach()

if(BERM_LAPTOP)
  install(DIRECTORY docs presets DESTINATION share/doc/berm)
  install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/berm)
endif()
