pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/*_test.c is a cmocka program.
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${UNIT_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dredge_core PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_compile_definitions(state_version1_test PRIVATE DUMP="${CMAKE_CURRENT_SOURCE_DIR}/state/version1.sql")
foreach(function pack_run sink_choose_codec projector_start file_writer_add chunk_encode_metadata
        chunk_encode_column_index proof_check sort_check)
  target_link_options(proof_test PRIVATE LINKER:--wrap=${function})
endforeach()

# Each tools/*.c is a program that the Python tests drive.
file(GLOB TOOLS CONFIGURE_DEPENDS tools/*.c)
foreach(source ${TOOLS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dredge_core)
endforeach()
target_link_libraries(store_contract PRIVATE PkgConfig::CMOCKA)
target_sources(simulate PRIVATE tools/simulation/fleet.c tools/simulation/serve.c tools/simulation/table.c)

add_executable(dredge_shifted equality/dredge_shifted.c ../src/cli/main.c)
target_link_libraries(dredge_shifted PRIVATE dredge_core)
target_link_options(dredge_shifted PRIVATE LINKER:--wrap=equality_join,--wrap=pack_run)

add_subdirectory(sweep)
