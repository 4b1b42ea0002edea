# Every library comes from Debian 12, as a static archive or as headers.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
find_package(Threads REQUIRED)
find_program(PROTOC protoc REQUIRED)

function(static_dependency target)
  set(archives)
  foreach(name IN LISTS ARGN)
    find_library(${name}_ARCHIVE ${name})
    if(NOT ${name}_ARCHIVE)
      message(FATAL_ERROR "lib${name}.a is missing: run scripts/setup build unit")
    endif()
    list(APPEND archives ${${name}_ARCHIVE})
  endforeach()
  add_library(${target} INTERFACE)
  # gRPC's and Abseil's archives refer to each other in circles.
  target_link_libraries(${target} INTERFACE "$<LINK_GROUP:RESCAN,${archives}>" Threads::Threads)
endfunction()

find_library(absl_base_ARCHIVE absl_base REQUIRED)
get_filename_component(absl_directory ${absl_base_ARCHIVE} DIRECTORY)
file(GLOB absl_names RELATIVE ${absl_directory} ${absl_directory}/libabsl_*.a)
list(TRANSFORM absl_names REPLACE "^lib(.*)\\.a$" "\\1")

static_dependency(grpc grpc++_unsecure grpc_unsecure gpr ${absl_names} cares re2 address_sorting upb z)
static_dependency(protobuf protobuf-lite)
static_dependency(yaml yaml-cpp)
static_dependency(openssl crypto)
