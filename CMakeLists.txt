cmake_minimum_required(VERSION 3.22)
project(plugrun VERSION 0.1.0 LANGUAGES C)

option(PLUGRUN_WERROR "Treat warnings as errors" OFF)
option(PLUGRUN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PLUGRUN_STATIC "Link libraries statically where an archive exists, to start faster" ON)
option(PLUGRUN_TESTS "Build the unit tests" OFF)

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
include_directories(${PROJECT_SOURCE_DIR})
if(PLUGRUN_WERROR)
  add_compile_options(-Werror)
endif()
if(PLUGRUN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

# Finds a library as the target deps::NAME. Further arguments are other names for its file.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
function(use_library name modules)
  pkg_search_module(${name} REQUIRED ${modules})
  list(GET ${name}_LIBRARIES 0 shared)
  set(files ${shared})
  if(PLUGRUN_STATIC)
    list(PREPEND files lib${shared}.a ${ARGN})
  endif()
  find_library(${name}_FILE NAMES ${files} HINTS ${${name}_LIBRARY_DIRS} NAMES_PER_DIR REQUIRED)
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::${name} INTERFACE ${${name}_INCLUDE_DIRS})
  target_link_libraries(deps::${name} INTERFACE ${${name}_FILE} m Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

use_library(cjson libcjson)
use_library(sodium libsodium)
use_library(uv libuv libuv_a.a)
use_library(sqlite sqlite3)
use_library(lua "lua5.4;lua-5.4;lua>=5.4")

# A source folder as an object library, with its .lua and .sql files embedded as strings.
function(add_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  file(GLOB_RECURSE texts CONFIGURE_DEPENDS ${folder}/*.lua ${folder}/*.sql)
  list(FILTER texts EXCLUDE REGEX "_spec\\.lua$")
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
  add_library(${folder}_code OBJECT ${sources})
  target_link_libraries(${folder}_code PUBLIC ${ARGN})
endfunction()

add_folder(base deps::cjson deps::sodium)
add_folder(host deps::uv)
add_folder(runner deps::sqlite)
add_folder(lua deps::lua)
add_folder(plugs deps::lua)
add_folder(cli deps::lua)
set(engine_code base_code host_code runner_code lua_code plugs_code)

# C plugs find the public functions in the executable.
add_executable(plugrun)
target_link_libraries(plugrun PRIVATE ${engine_code} cli_code)
target_link_options(plugrun PRIVATE -Wl,--dynamic-list=${PROJECT_SOURCE_DIR}/cmake/exports.list
                    -Wl,--as-needed)

if(PLUGRUN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
