pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${lua_kit_code} ${preferred_libraries} PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The example's own test, linked as an author's would be.
add_executable(counter_test ../examples/counter/counter.c ../examples/counter/counter_test.c)
target_include_directories(counter_test PRIVATE ${PROJECT_SOURCE_DIR}/testing)
target_link_libraries(counter_test PRIVATE plugrun_library PkgConfig::cmocka)
add_test(NAME counter_test COMMAND counter_test)

# Shared objects for the end-to-end tests, built as a plug's author would: with the public header.
function(add_fixture name source)
  add_library(${name} MODULE ${source})
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fixtures)

  target_compile_definitions(${name} PRIVATE ${ARGN})
endfunction()

add_fixture(durable fixtures/durable.c)
add_fixture(counter_plug ../examples/counter/counter.c)
add_fixture(probe fixtures/probe.c ABI=PLUGRUN_ABI)
add_fixture(future fixtures/probe.c ABI=99)
add_fixture(template ../cli/templates/template.c)
add_fixture(faults fixtures/faults.c)
target_compile_options(faults PRIVATE -fno-sanitize=all)
target_link_options(faults PRIVATE -fno-sanitize=all)
