pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${engine_code} PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Shared objects for the end-to-end tests, built as a plug's author would: with the public header.
function(add_fixture name source)
  add_library(${name} MODULE ${source})
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fixtures)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/runner)
  target_compile_definitions(${name} PRIVATE ${ARGN})
endfunction()

add_fixture(probe fixtures/probe.c ABI=PLUGRUN_ABI)
add_fixture(future fixtures/probe.c ABI=99)
add_fixture(counter ../examples/counter/counter.c)
add_fixture(faults fixtures/faults.c)
target_compile_options(faults PRIVATE -fno-sanitize=all)
target_link_options(faults PRIVATE -fno-sanitize=all)
