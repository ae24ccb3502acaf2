# What `cmake --install` lays down. package.sh makes the .deb and the tarball from the same files.
set(CMAKE_INSTALL_DOCDIR share/doc/dredge CACHE PATH "The manual and the licences")
include(GNUInstallDirs)

add_executable(describe describe/bash.c describe/main.c describe/manual.c describe/words.c describe/zsh.c)
target_link_libraries(describe PRIVATE dredge_core)
string(TIMESTAMP today %Y-%m-%d UTC)
target_compile_definitions(describe PRIVATE BUILD_DATE="${today}")

# Fills a template in from the program's own tables of commands and options.
function(install_described name installed_name folder)
  set(template ${CMAKE_CURRENT_SOURCE_DIR}/templates/${name})
  add_custom_command(OUTPUT ${installed_name} DEPENDS describe ${template} VERBATIM
    COMMAND describe ${template} ${installed_name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${installed_name} DESTINATION ${folder})
endfunction()
install_described(manual.1 dredge.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_described(completion.bash dredge ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_described(completion.zsh _dredge ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
set(described dredge.1 dredge _dredge)
list(TRANSFORM described PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_target(installable ALL DEPENDS ${described})
add_dependencies(installable dredge)

install(TARGETS dredge)
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(FILES systemd/dredge.yaml prometheus/alerts.yaml grafana/dashboard.json
  DESTINATION ${CMAKE_INSTALL_DATADIR}/dredge)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME dredge.conf)

# The program embeds Chart.js. Its licence lies beside npm's dist folder, or in Debian's documentation.
get_filename_component(chart_folder ${CHART_JS} DIRECTORY)
find_file(CHART_JS_LICENCE NAMES LICENSE.md copyright NO_DEFAULT_PATH DOC "The licence of Chart.js"
  PATHS ${chart_folder}/.. ${chart_folder}/../../doc/libjs-chart.js)
if(CHART_JS_LICENCE)
  install(FILES ${CHART_JS_LICENCE} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME chart.js)
else()
  message(WARNING "The licence of Chart.js will not be installed. Name it with -DCHART_JS_LICENCE=FILE")
endif()

# The unit names the program by its full path, which --prefix may change as late as the installation.
install(CODE "
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
  get_filename_component(program \"${CMAKE_INSTALL_BINDIR}/dredge\" ABSOLUTE BASE_DIR \"\${prefix}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/dredge.service\"
    \"${CMAKE_CURRENT_BINARY_DIR}/dredge.service\" @ONLY)")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dredge.service DESTINATION lib/systemd/system)
