# Writes the file INPUT as the C string SYMBOL to OUTPUT.
file(READ "${INPUT}" hex HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
file(WRITE "${OUTPUT}" "const char ${SYMBOL}[] = {${bytes} 0};\n")
