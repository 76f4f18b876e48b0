# Leaves out the C++ bindings of the interfaces, which take most of a build and which no Python node loads.
# rosidl has no option for this, so its C++ generators are struck from its list as they register.

function(strike_cpp_generators variable access generators)
  if(access STREQUAL "MODIFIED_ACCESS")
    list(FILTER generators EXCLUDE REGEX "_cpp:")
    set(${variable} "${generators}" PARENT_SCOPE)
  endif()
endfunction()

variable_watch(AMENT_EXTENSIONS_rosidl_generate_idl_interfaces strike_cpp_generators)
