cmake_minimum_required(VERSION 3.18)
project(simsnap LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_SOURCE_DIR}/src/simsnap)

if(MSVC)
  add_compile_options(/utf-8 /Zc:preprocessor)
  add_compile_definitions(NOMINMAX)
else()
  set(module_options -O2 -Wall)
  set(shared_options -Wall -Wextra)
endif()

file(GLOB shared_sources CONFIGURE_DEPENDS ${package}/platform/native/*.cpp)
list(FILTER shared_sources EXCLUDE REGEX "/module\\.cpp$")
file(GLOB engines CONFIGURE_DEPENDS RELATIVE ${package}/engines ${package}/engines/*/native)
list(TRANSFORM engines REPLACE "/native$" "")
list(REMOVE_ITEM engines _kit)

# The SIMSNAP_ENGINES variable names the engines to build. simsnap refuses the others by name.
if(DEFINED ENV{SIMSNAP_ENGINES})
  string(REGEX MATCHALL "[^ ,]+" chosen "$ENV{SIMSNAP_ENGINES}")
  foreach(engine ${chosen})
    if(NOT EXISTS ${package}/engines/${engine}/__init__.py)
      message(FATAL_ERROR "SIMSNAP_ENGINES names '${engine}', which is none of: ${engines}")
    endif()
  endforeach()
  list(JOIN chosen "|" chosen)
  list(FILTER engines INCLUDE REGEX "^(${chosen})$")
endif()

# The other engines redirect a library's imports, or know how GCC lays it out on 64-bit Linux.
if(NOT (CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SIZEOF_VOID_P EQUAL 8
        AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$"))
  list(FILTER engines INCLUDE REGEX "^(ale|mujoco)$")
  list(FILTER shared_sources EXCLUDE REGEX "/got_patch\\.cpp$")
endif()

add_library(simsnap_shared STATIC ${shared_sources})
target_include_directories(simsnap_shared PUBLIC ${package}/platform/native
  ${package}/engines/_kit/native)
target_compile_options(simsnap_shared PRIVATE ${shared_options})
target_link_libraries(simsnap_shared PUBLIC ${CMAKE_DL_LIBS})

# The `native` folder of each of these packages becomes its `_native` module.
list(TRANSFORM engines PREPEND engines/)
foreach(name platform formats capture ${engines})
  string(REPLACE "/" "_" target simsnap_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${package}/${name}/native/*.cpp)
  list(REMOVE_ITEM sources ${shared_sources})
  nanobind_add_module(${target} NOMINSIZE NB_DOMAIN simsnap ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simsnap/${name}
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simsnap/${name})
  target_compile_options(${target} PRIVATE ${module_options})
  target_link_libraries(${target} PRIVATE simsnap_shared)
  install(TARGETS ${target} LIBRARY DESTINATION simsnap/${name})
  list(APPEND modules ${target})
endforeach()
target_link_libraries(simsnap_capture PRIVATE Python::NumPy)
target_link_libraries(simsnap_formats PRIVATE Python::NumPy)
if(TARGET simsnap_engines_box2d)
  target_link_libraries(simsnap_engines_box2d PRIVATE Python::NumPy)
endif()

# Parsing these again for each file is a third of the build. A cache such as ccache does better.
if(NOT MSVC AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set_target_properties(${modules} PROPERTIES DEFINE_SYMBOL "")
  list(POP_FRONT modules first)
  target_precompile_headers(${first} PRIVATE <nanobind/nanobind.h> <algorithm> <array>
    <functional> <map> <memory> <optional> <span> <string> <unordered_map> <unordered_set> <vector>)
  foreach(target ${modules})
    target_precompile_headers(${target} REUSE_FROM ${first})
  endforeach()
endif()
