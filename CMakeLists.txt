cmake_minimum_required(VERSION 3.20)
project(dredge VERSION 0.1.0 LANGUAGES C)

option(DREDGE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(DREDGE_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(DREDGE_WERROR "Fail on warnings, of which a newer compiler may have more" OFF)
option(DREDGE_TESTS "Build the unit tests and the tools that tests drive" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# No NDEBUG: assertions stay on in release builds.
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1")
add_compile_options(-Wall -Wextra $<$<BOOL:${DREDGE_WERROR}>:-Werror> -Wshadow -Wvla -Wstrict-prototypes
  -Wmissing-prototypes)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 DREDGE_VERSION="${PROJECT_VERSION}")
if(DREDGE_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # Tests start the program thousands of times, and this spares each start a quarter of its cost.
  add_link_options(-fsanitize=address,undefined -no-pie
    "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
if(DREDGE_SANITIZE_THREADS)
  if(DREDGE_SANITIZE)
    message(FATAL_ERROR "DREDGE_SANITIZE and DREDGE_SANITIZE_THREADS need a build folder each")
  endif()
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread -no-pie "$<$<C_COMPILER_ID:GNU>:-static-libtsan>")
endif()

find_package(Threads REQUIRED)
find_package(BZip2 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  expat json-c libbrotlidec libbrotlienc libcrypto libcurl libdeflate liblz4 libmicrohttpd libpq libxxhash libzstd
  snappy sqlite3 yaml-0.1)
find_library(ROARING roaring REQUIRED)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER SOURCES EXCLUDE REGEX "/src/cli/main\\.c$")
add_library(dredge_core STATIC ${SOURCES})
target_include_directories(dredge_core PUBLIC src)
target_link_libraries(dredge_core PUBLIC PkgConfig::LIBS BZip2::BZip2 ${ROARING} Threads::Threads m)

# Spells out the bytes of a file, for an array's initialiser to `#include <NAME.inc>`.
function(embed name path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "${bytes}")
endfunction()
target_include_directories(dredge_core PRIVATE ${PROJECT_BINARY_DIR}/generated)

embed(openapi docs/openapi.yaml)
embed(spark_driver spark/driver.py)

if(NOT CHART_JS AND DEFINED ENV{CHART_JS})
  set(CHART_JS "$ENV{CHART_JS}" CACHE FILEPATH "" FORCE)
endif()
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript /usr/local/share/javascript PATH_SUFFIXES chart.js
  DOC "Chart.js 3 as one script, for the console")
if(NOT EXISTS "${CHART_JS}" OR IS_DIRECTORY "${CHART_JS}")
  message(FATAL_ERROR "The console needs Chart.js 3. Install the package libjs-chart.js, or name the file "
    "dist/chart.min.js of the npm package chart.js@3 with -DCHART_JS=/path/to/chart.min.js")
endif()

# Adds a file to the list in console_files.inc, under the name by which pages ask for it.
macro(embed_for_console name path)
  embed(console/${name} ${path})
  string(APPEND CONSOLE_LIST "{\"${name}\", (const uint8_t[]){\n#include <console/${name}.inc>\n0}},\n")
endmacro()
file(GLOB CONSOLE_FILES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/web web/*.html web/*.css web/*.svg web/*.js)
foreach(name IN LISTS CONSOLE_FILES)
  embed_for_console(${name} ${PROJECT_SOURCE_DIR}/web/${name})
endforeach()
embed_for_console(chart.min.js ${CHART_JS})
file(CONFIGURE OUTPUT generated/console_files.inc CONTENT "${CONSOLE_LIST}")

add_executable(dredge src/cli/main.c)
target_link_libraries(dredge PRIVATE dredge_core)

if(NOT DREDGE_SANITIZE AND NOT DREDGE_SANITIZE_THREADS)
  add_subdirectory(packaging)
endif()

if(DREDGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
