# Fills a completion script's TEMPLATE with the table that CLI prints and the names of PROFILERS.
cmake_policy(VERSION 3.20)
execute_process(COMMAND "${CLI}" --completion-table OUTPUT_VARIABLE TABLE COMMAND_ERROR_IS_FATAL ANY)
file(READ "${TEMPLATE}" script)
string(REPLACE "@PROFILERS@" "${PROFILERS}" script "${script}")
string(REPLACE "# @TABLE@\n" "${TABLE}" script "${script}")
file(WRITE "${OUT}" "${script}")
