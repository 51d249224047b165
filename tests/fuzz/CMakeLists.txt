function(add_fuzzer name source)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE ${lua_kit_code} runner_postgres_code
                        ${preferred_libraries} -fsanitize=fuzzer)
  target_compile_definitions(fuzz_${name} PRIVATE
                             FUZZ_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/${name}.lua")
endfunction()

foreach(name json duration reference masking config_lines store_url control)
  add_fuzzer(${name} ${name}.c)
endforeach()
foreach(name dotenv agent_lines)
  add_fuzzer(${name} in_lua.c)
endforeach()
