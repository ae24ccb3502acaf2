# The program that the fault sweep drives.
file(GLOB FAULTY_SOURCES CONFIGURE_DEPENDS faulty/*.c)
add_executable(dredge_faulty ${FAULTY_SOURCES})
target_link_libraries(dredge_faulty PRIVATE dredge_core)
set(FAULTS catalog_sql_open descriptor_write fsync link mkdir rename unlink)
set(DEFECTS backlog_add discard_uncommitted guard_update intents_list presence_is_alive tail_conflict)
foreach(function ${FAULTS} ${DEFECTS})
  target_link_options(dredge_faulty PRIVATE LINKER:--wrap=${function})
endforeach()
# Symbols are then bound once, and not again in each fork.
target_link_options(dredge_faulty PRIVATE LINKER:-z,now)
