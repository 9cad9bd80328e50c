cmake_minimum_required(VERSION 3.20...4.1)
project(pyminer LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(Cython MODULE REQUIRED)
include(UseCython)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(default_isas baseline avx2 avx512)
else()
  set(default_isas baseline)
endif()
set(PYMINER_ISAS "${default_isas}" CACHE STRING "Instruction sets to build the kernels for")
set(PYMINER_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4 -mavx512vpopcntdq -mprefer-vector-width=512)

include_directories(csrc)
# Fused multiply-adds would make results differ between instruction sets.
add_compile_options(-ffp-contract=off -fno-math-errno)
# Bindings hold no hot loops, and pybind11 is slow to optimise further.
set(binding_optimization -O2)
if(PYMINER_SANITIZE)
  set(binding_optimization -O0)
  add_compile_options(-fsanitize=${PYMINER_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PYMINER_SANITIZE})
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS csrc/*/*.cpp)
list(FILTER kernel_sources EXCLUDE REGEX "csrc/(bindings|python)/[^/]*$")
foreach(isa IN LISTS PYMINER_ISAS)
  add_library(kernels_${isa} STATIC ${kernel_sources})
  # Vector types never cross between instruction sets, so their calling convention is no concern.
  target_compile_options(kernels_${isa} PRIVATE -Wall -Wextra -Wno-psabi ${flags_${isa}})
  target_link_libraries(kernels_${isa} PUBLIC Threads::Threads)
endforeach()

# Compiles `source` once, and links it with each kernel build as _native/<isa>/<name>.
function(add_native_module name source)
  add_library(${name} OBJECT ${source})
  target_link_libraries(${name} PRIVATE pybind11::headers Python::Module)
  foreach(isa IN LISTS PYMINER_ISAS)
    python_add_library(${name}_${isa} MODULE WITH_SOABI $<TARGET_OBJECTS:${name}>)
    set_target_properties(${name}_${isa} PROPERTIES OUTPUT_NAME ${name}
                                                    LIBRARY_OUTPUT_DIRECTORY ${isa})
    target_link_libraries(${name}_${isa} PRIVATE kernels_${isa})
    install(TARGETS ${name}_${isa} DESTINATION pyminer/_native/${isa})
  endforeach()
endfunction()

file(GLOB bindings CONFIGURE_DEPENDS csrc/bindings/*.cpp)
foreach(source IN LISTS bindings)
  get_filename_component(name ${source} NAME_WE)
  add_native_module(${name} ${source})
  target_compile_options(${name} PRIVATE ${binding_optimization} -Wall -Wextra)
endforeach()

file(GLOB cython_sources CONFIGURE_DEPENDS csrc/cython/*.pyx)
foreach(source IN LISTS cython_sources)
  get_filename_component(name ${source} NAME_WE)
  cython_transpile(${source} LANGUAGE CXX OUTPUT_VARIABLE generated
                   CYTHON_ARGS -3 --module-name pyminer._native.${name})
  add_native_module(${name} ${generated})
endforeach()

python_add_library(cpu MODULE WITH_SOABI csrc/python/cpu.cpp)
install(TARGETS cpu DESTINATION pyminer/_native)
