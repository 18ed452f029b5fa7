# Each measures a claim of docs/tuning.md or docs/database.md, which give the commands.
foreach(name replay repeatability database)
  add_executable(${name}_benchmark ${name}.cpp)
  target_link_libraries(${name}_benchmark PRIVATE hone_search hone_verify)
endforeach()
