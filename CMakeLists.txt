cmake_minimum_required(VERSION 3.18)
project(simsnap LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_SOURCE_DIR}/src/simsnap)

file(GLOB shared_sources CONFIGURE_DEPENDS ${package}/native/*.cpp)
add_library(simsnap_shared STATIC ${shared_sources})
target_include_directories(simsnap_shared PUBLIC ${package}/native)
target_compile_options(simsnap_shared PRIVATE -Wall -Wextra)
target_link_libraries(simsnap_shared PUBLIC ${CMAKE_DL_LIBS})

# Each `native` folder below a package becomes that package's `_native` module.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true
     ${package}/*/native ${package}/engines/*/native)
foreach(folder ${folders})
  get_filename_component(parent ${folder} DIRECTORY)
  file(RELATIVE_PATH destination ${PROJECT_SOURCE_DIR}/src ${parent})
  string(REPLACE "/" "_" target ${destination})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  nanobind_add_module(${target} NOMINSIZE NB_DOMAIN simsnap ${sources})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  target_compile_options(${target} PRIVATE -O2 -Wall)
  target_link_libraries(${target} PRIVATE simsnap_shared)
  install(TARGETS ${target} LIBRARY DESTINATION ${destination})
endforeach()
target_link_libraries(simsnap_capture PRIVATE Python::NumPy)
