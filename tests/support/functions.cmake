# How suites register their tests. Every test runs in the environment that lib.sh sets up.

function(proxfit_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "TIMEOUT" "COMMAND;LABELS")
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 300)
  endif()
  set(environment
      PROXFIT=${PROJECT_BINARY_DIR}/proxfit
      PROXFIT_BUILD_DIR=${PROJECT_BINARY_DIR}
      PROXFIT_DATA_DIR=${PROXFIT_DATA_DIR}
      PROXFIT_MPIEXEC=${MPIEXEC_EXECUTABLE}
      PROXFIT_SANITIZED=$<BOOL:${PROXFIT_SANITIZE}>)
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${test_TIMEOUT} LABELS "${test_LABELS}"
                       ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endfunction()

# proxfit_script_test(NAME SCRIPT [ARGS ...] [LABELS ...] [TIMEOUT SECONDS])
# A test labelled `reference` exists only if PROXFIT_DATA_DIR is set.
function(proxfit_script_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "TIMEOUT" "ARGS;LABELS")
  if("reference" IN_LIST test_LABELS AND NOT PROXFIT_DATA_DIR)
    return()
  endif()
  get_filename_component(script ${script} ABSOLUTE)
  proxfit_add_test(${name} COMMAND bash ${script} ${test_ARGS} LABELS ${test_LABELS}
                   TIMEOUT ${test_TIMEOUT})
endfunction()

# proxfit_unit_test(NAME SOURCE [MORE_SOURCES ...] [LABELS ...] [TIMEOUT SECONDS])
# A cmocka program. If SOURCE includes support/ranks.h, it also runs on 2 and 3 ranks.
function(proxfit_unit_test name source)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "TIMEOUT" "LABELS")
  add_executable(${name} ${source} ${test_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name} PRIVATE TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name} PRIVATE proxfit_core PkgConfig::CMOCKA)

  set(run bash ${PROJECT_SOURCE_DIR}/tests/support/run-unit.sh $<TARGET_FILE:${name}>)
  set(properties LABELS ${test_LABELS} TIMEOUT ${test_TIMEOUT})
  proxfit_add_test(${name} COMMAND ${run} 1 ${properties})
  file(STRINGS ${source} collective REGEX "^#include \"support/ranks.h\"")
  if(collective)
    proxfit_add_test(${name}_2_ranks COMMAND ${run} 2 ${properties})
    proxfit_add_test(${name}_3_ranks COMMAND ${run} 3 ${properties})
  endif()
endfunction()
