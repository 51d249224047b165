cmake_minimum_required(VERSION 3.22)
project(plugrun VERSION 0.1.0 DESCRIPTION "A session runner for coding agents" LANGUAGES C)

option(PLUGRUN_WERROR "Treat warnings as errors" OFF)
option(PLUGRUN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PLUGRUN_STATIC "Link libraries statically where an archive exists, to start faster" ON)
option(PLUGRUN_TESTS "Build the unit tests" OFF)
option(PLUGRUN_FUZZ "Build the fuzz targets, which needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE PLUGRUN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes
                    -Wno-unused-parameter -Wno-missing-field-initializers)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runner)
add_link_options(-Wl,--as-needed)
if(PLUGRUN_WERROR)
  add_compile_options(-Werror)
endif()
if(PLUGRUN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(PLUGRUN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Finds a library's headers for everything, and its files as NAME_SHARED and NAME_PREFERRED.
# Further arguments are other names for its archive.
function(use_library name modules)
  pkg_search_module(${name} REQUIRED ${modules})
  include_directories(SYSTEM ${${name}_INCLUDE_DIRS})
  list(GET ${name}_LIBRARIES 0 shared)
  if(PLUGRUN_STATIC)
    set(archives lib${shared}.a ${ARGN})
  endif()
  find_library(${name}_SHARED ${shared} HINTS ${${name}_LIBRARY_DIRS} REQUIRED)
  find_library(${name}_PREFERRED NAMES ${archives} ${shared} HINTS ${${name}_LIBRARY_DIRS}
               NAMES_PER_DIR REQUIRED)
endfunction()

use_library(cjson libcjson)
use_library(sodium libsodium)
use_library(uv libuv libuv_a.a)
use_library(vterm vterm)
use_library(sqlite sqlite3)
use_library(lua "lua5.4;lua-5.4;lua>=5.4")
use_library(curl libcurl) # only for its header: it is loaded when it is needed
use_library(mhd libmicrohttpd) # likewise
use_library(pq libpq) # likewise
set(system_libraries m Threads::Threads ${CMAKE_DL_LIBS})
set(shared_libraries ${cjson_SHARED} ${sodium_SHARED} ${uv_SHARED} ${vterm_SHARED}
                     ${system_libraries})
set(preferred_libraries ${cjson_PREFERRED} ${sodium_PREFERRED} ${uv_PREFERRED} ${sqlite_PREFERRED}
                        ${lua_PREFERRED} ${vterm_PREFERRED} ${system_libraries})

# A folder's C files as the object library NAME_code. The files that match the patterns that follow
# are embedded as strings: shell.lua becomes embedded_shell_lua.
function(add_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  if(ARGN)
    file(GLOB texts CONFIGURE_DEPENDS ${ARGN})
  endif()
  list(FILTER texts EXCLUDE REGEX "/plugs/.*_spec\\.lua$")
  foreach(text IN LISTS texts)
    cmake_path(GET text FILENAME name)
    string(MAKE_C_IDENTIFIER embedded_${name} symbol)
    set(generated ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
    add_custom_command(
      OUTPUT ${generated}
      COMMAND ${CMAKE_COMMAND} -DINPUT=${text} -DSYMBOL=${symbol} -DOUTPUT=${generated}
              -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      DEPENDS ${text} cmake/embed.cmake
      VERBATIM)
    list(APPEND sources ${generated})
  endforeach()
  string(MAKE_C_IDENTIFIER ${folder}_code target)
  add_library(${target} OBJECT ${sources})
endfunction()

add_folder(base)
add_folder(host)
add_folder(runner)
add_folder(runner/agent runner/agent/*.json)
add_folder(runner/durable)
add_folder(runner/cluster runner/cluster/*.json)
add_folder(runner/sql)
add_folder(runner/postgres runner/postgres/*.sql)
add_folder(runner/sqlite runner/sqlite/*.sql)
add_folder(lua)
add_folder(plugs plugs/*.lua plugs/*/*.lua)
add_folder(testing)
add_folder(testing/lua testing/lua/*.lua runner/plugrun.h)
add_folder(testing/stage testing/stage/*.lua)
add_folder(testing/simulator testing/simulator/*.lua)
add_folder(testing/spec testing/spec/*.lua)
add_folder(server server/*.json server/page/*)
add_folder(cli cli/*.man cli/templates/* lua/stubs/*.lua testing/stubs/plugrun/*.lua)
set(c_kit_code base_code host_code runner_code runner_agent_code runner_durable_code
               runner_cluster_code testing_code)
set(lua_kit_code ${c_kit_code} runner_sql_code runner_sqlite_code lua_code plugs_code
                 testing_lua_code testing_stage_code testing_simulator_code)

# C plugs find the public functions in the executable.
add_executable(plugrun)
target_link_libraries(plugrun ${lua_kit_code} runner_postgres_code testing_spec_code server_code
                      cli_code ${preferred_libraries})
target_link_options(plugrun PRIVATE -Wl,--dynamic-list=${PROJECT_SOURCE_DIR}/cmake/exports.list)

# libplugrun.so, for tests in C.
add_library(plugrun_library SHARED)
target_link_libraries(plugrun_library PRIVATE ${c_kit_code} ${shared_libraries})
set_target_properties(plugrun_library PROPERTIES OUTPUT_NAME plugrun SOVERSION 0)

# lua/plugrun.so, for busted. Lua's own functions come from the interpreter that loads it.
add_library(plugrun_module MODULE)
target_link_libraries(plugrun_module PRIVATE ${lua_kit_code} ${shared_libraries} ${sqlite_SHARED})
set_target_properties(plugrun_module PROPERTIES OUTPUT_NAME plugrun PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lua)

if(PLUGRUN_FUZZ)
  set_target_properties(plugrun plugrun_library plugrun_module PROPERTIES EXCLUDE_FROM_ALL ON)
  add_subdirectory(tests/fuzz)
else()
  include(packaging/install.cmake)
endif()
if(PLUGRUN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
