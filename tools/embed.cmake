# Writes the files NAMES of FOLDER into OUTPUT, as rows of C++ string literals: {name, content}.
set(rows "")
foreach(name IN LISTS NAMES)
  file(READ ${FOLDER}/${name} content)
  string(APPEND rows "{\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${rows}")
