# A shared HDF5 can bring in libcurl and some thirty libraries behind it, and loading those takes
# longer than a small fit. So the program takes HDF5's archive instead, where there is one that links.
option(PROXFIT_STATIC_HDF5 "Link the program to libhdf5.a if there is one" ON)

function(link_static_hdf5 target)
  string(REGEX REPLACE "\\.so$" ".a" archive "${HDF5_C_LIBRARY_hdf5}")
  if(NOT PROXFIT_STATIC_HDF5 OR NOT EXISTS "${archive}")
    return()
  endif()
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES ${archive} HDF5::HDF5 MPI::MPI_C)
  check_c_source_compiles("int H5open(void); int main(void) { return H5open(); }" HDF5_ARCHIVE_LINKS)
  if(HDF5_ARCHIVE_LINKS)
    target_link_libraries(${target} PRIVATE ${archive})
    target_link_options(${target} PRIVATE LINKER:--as-needed)
  endif()
endfunction()
