# One program holds every target. Compiling for libFuzzer is slow, so only the decoders are: the rest comes from
# the library that DREDGE_CORE names, which has the same sanitizers and may be another compiler's.
cmake_minimum_required(VERSION 3.20)
project(dredge_fuzz LANGUAGES C)
set(DREDGE_CORE "" CACHE FILEPATH "libdredge_core.a, built with DREDGE_SANITIZE")

# The project itself is here only for its options and libraries.
get_filename_component(root ../.. ABSOLUTE)
set(DREDGE_SANITIZE ON CACHE BOOL "")
set(DREDGE_TESTS OFF CACHE BOOL "")
add_subdirectory(${root} dredge EXCLUDE_FROM_ALL)
foreach(name COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS)
  get_directory_property(values DIRECTORY ${root} ${name})
  set_property(DIRECTORY PROPERTY ${name} ${values})
endforeach()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O1")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS decoders.txt)
file(STRINGS decoders.txt lines REGEX "^[a-z]")
string(REGEX MATCHALL "[a-z_]+/[a-z_0-9]+" decoders "${lines}")
list(TRANSFORM decoders REPLACE ".+" "${root}/src/\\0.c")
set_source_files_properties(${decoders} PROPERTIES
  COMPILE_OPTIONS "-fsanitize=fuzzer-no-link;-fprofile-instr-generate;-fcoverage-mapping")

file(GLOB harness CONFIGURE_DEPENDS *.c targets/*.c)
add_executable(fuzzer ${harness} ${decoders})
target_include_directories(fuzzer PRIVATE ${root}/src ${LIBS_INCLUDE_DIRS})
# Unlike gcc, clang 14 objects to an initialiser that leaves members out.
target_compile_options(fuzzer PRIVATE -gline-tables-only -Wno-missing-field-initializers)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -fprofile-instr-generate
  LINKER:--wrap=realpath,--wrap=match_find_links)
target_link_libraries(fuzzer PRIVATE ${DREDGE_CORE} ${LIBS_LDFLAGS} ${BZIP2_LIBRARY_RELEASE} ${ROARING} m)
