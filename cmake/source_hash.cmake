# A variant's source hash follows what can change the speed of one of its configs, so that a stored
# choice goes stale just when it might no longer be the best. It needs ROOT and BUILD_OPTIONS.
#
# The source is the variant's file and its backend's device.cpp, and all that they name in quotes as
# "kernels/...", in turn: headers, the .cpp beside each header, and GPU programs.

# These describe kernels, find and open devices, or pick defaults. None runs when a kernel does.
set(unhashed "^kernels/(core|include)/"
  "^kernels/backends/[a-z]+/(estimate|topology|library|context|program_cache)\\."
  "^kernels/backends/cpu/device\\." "_model\\.[ch]pp$")
list(JOIN unhashed "|" unhashed)

# The code of the other backends.
set(foreign_to_cpu "/(gpu|opencl|gles)/")
set(foreign_to_opencl "/(cpu|gles)/")
set(foreign_to_gles "/(cpu|opencl)/")

# Only a build that is far slower than a release counts as another, and only on the CPU.
string(REGEX MATCHALL " -O[^ ]*" levels " -O0 ${BUILD_OPTIONS}")
list(POP_BACK levels level)
string(REGEX MATCHALL "-fsanitize=(address|memory|thread)" options_of_cpu "${BUILD_OPTIONS}")
if(level MATCHES "-O[0g]")
  list(APPEND options_of_cpu unoptimised)
endif()

# Remembers the files that one names, and the digest of its code: its text less comments, includes
# and spacing.
function(read_source file)
  file(READ ${ROOT}/${file} text)
  set(literal "\"([^\"\\\n]|\\\\.)*\"")
  string(REGEX REPLACE "(\n([^\"/\n]|${literal}|/[^/\n])*)//[^\n]*" "\\1" text "\n${text}")
  string(REGEX REPLACE "/\\*[^*]*\\*+([^*/][^*]*\\*+)*/" " " text "${text}")
  string(REGEX MATCHALL "\"kernels/[a-z0-9_/-]+\\.[a-z]+\"" named "${text}")
  list(TRANSFORM named REPLACE "\"" "")
  string(REGEX REPLACE "\\.hpp$" ".cpp" beside ${file})
  set_property(GLOBAL PROPERTY named:${file} ${named} ${beside})

  string(REPLACE "\\\n" " " text "${text}")
  string(REGEX REPLACE "\n *#include[^\n]*" "" text "${text}")
  string(REGEX REPLACE "\n *#[^\n]*" "\\0;" text "${text}") # A directive ends with its line.
  string(REGEX REPLACE "[ \t\r\n]+" " " text "${text}")
  string(REGEX REPLACE " ?([^A-Za-z0-9_ ]) ?" "\\1" text "${text}")
  string(STRIP "${text}" text)
  string(SHA256 digest "${text}")
  set_property(GLOBAL PROPERTY digest:${file} ${digest})
endfunction()

# `expression` is how the catalog makes the variant.
function(hash_source backend first expression result)
  set(pending ${first} kernels/backends/${backend}/device.cpp)
  set(digests "")
  set(seen "")
  while(pending)
    list(POP_FRONT pending file)
    if(file IN_LIST seen OR file MATCHES "${unhashed}|${foreign_to_${backend}}"
       OR NOT EXISTS ${ROOT}/${file})
      continue()
    endif()
    list(APPEND seen ${file})
    get_property(is_read GLOBAL PROPERTY digest:${file} SET)
    if(NOT is_read)
      read_source(${file})
    endif()
    get_property(digest GLOBAL PROPERTY digest:${file})
    get_property(named GLOBAL PROPERTY named:${file})
    list(APPEND digests ${digest})
    list(APPEND pending ${named})
  endwhile()
  list(SORT digests)
  string(REPLACE " " "" expression "${expression}")
  string(SHA256 hash "${digests} ${expression} ${options_of_${backend}}")
  string(SUBSTRING ${hash} 0 16 hash)
  set(${result} ${hash} PARENT_SCOPE)
endfunction()
