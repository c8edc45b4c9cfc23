find_package(PkgConfig REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

include(support/functions.cmake)
if(PROXFIT_SANITIZE)
  target_sources(proxfit_core PRIVATE support/mpi_leaks.c)
endif()

# Each folder with a CMakeLists.txt is one suite.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
