cmake_minimum_required(VERSION 3.25)
file(STRINGS VERSION version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)
project(nodesteward VERSION ${version} LANGUAGES CXX)

option(NODESTEWARD_TESTS "Build the unit tests" OFF)
option(NODESTEWARD_UNITY "Compile each top-level directory as one unit, which makes a whole build three times as quick" ON)
set(NODESTEWARD_SANITIZE "" CACHE STRING "address (with UBSan and the fuzzer) or thread; needs Clang")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

include(cmake/dependencies.cmake)

add_compile_options(-O2 -ffunction-sections -fdata-sections -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=
                    -fstack-protector-strong -Wall -Wextra -Wshadow -Werror)
# It takes a source file that a unit includes for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
add_compile_definitions(_GLIBCXX_ASSERTIONS SPDLOG_FMT_EXTERNAL)
add_link_options(-Wl,--gc-sections)
if(NODESTEWARD_SANITIZE)
  include(cmake/sanitizers.cmake)
else()
  add_compile_definitions(_FORTIFY_SOURCE=2)
endif()

function(compile_by_folder target)
  get_target_property(files ${target} SOURCES)
  foreach(file IN LISTS files)
    file(RELATIVE_PATH folder ${CMAKE_SOURCE_DIR} ${file})
    string(REGEX REPLACE "^(src/|tests/unit/|tests/)([^/]+)/.*" "\\2" folder ${folder})
    # Nobody waits for one file's change here, and one unit instantiates the libraries' templates only once.
    if(NODESTEWARD_SANITIZE)
      set(folder all)
    endif()
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${NODESTEWARD_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

set(generated ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS src/kubelet/proto/*.proto)
add_library(wire STATIC)
foreach(proto IN LISTS protos)
  get_filename_component(name ${proto} NAME_WE)
  add_custom_command(OUTPUT ${generated}/${name}.pb.cc ${generated}/${name}.pb.h DEPENDS ${proto}
                     COMMAND ${PROTOC} -I${CMAKE_SOURCE_DIR}/src/kubelet/proto --cpp_out=${generated} ${proto})
  target_sources(wire PRIVATE ${generated}/${name}.pb.cc)
endforeach()
target_include_directories(wire SYSTEM PUBLIC ${generated})
target_link_libraries(wire PUBLIC protobuf)

# `doctor` checks the rights that the chart grants, from the same file.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS deploy/chart/files/rights.yaml)
file(READ deploy/chart/files/rights.yaml rights_yaml)
configure_file(cmake/rights_yaml.h.in ${generated}/rights_yaml.h @ONLY)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cc src/*/*/*.cc)
add_library(steward STATIC ${sources})
target_include_directories(steward PUBLIC src)
target_link_libraries(steward PUBLIC wire http2 yaml_parsers openssl zlib Threads::Threads)
set_source_files_properties(src/base/version.cc PROPERTIES COMPILE_DEFINITIONS NODESTEWARD_VERSION="${version}")
# Each must be the first to include its library.
set_source_files_properties(src/base/fmt_library.cc src/base/sha1.cc src/base/url_library.cc
                            src/document/json_library.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
compile_by_folder(steward)

add_library(main OBJECT src/main.cc)
target_link_libraries(main PUBLIC steward)
add_executable(nodesteward)
target_link_libraries(nodesteward PRIVATE main)
if(NOT NODESTEWARD_SANITIZE)
  target_link_options(nodesteward PRIVATE -static -s)
endif()

# A test that preloads a library, to make the clock jump, needs a loader.
add_executable(nodesteward-dynamic EXCLUDE_FROM_ALL)
target_link_libraries(nodesteward-dynamic PRIVATE main)

if(NODESTEWARD_TESTS)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
