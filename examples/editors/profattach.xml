<toolSet name="profattach">
  <tool name="Profile the current target" description="Runs the current target and opens its flame graph" showInMainMenu="true" disabled="false" useConsole="true" synchronizeAfterRun="true">
    <exec>
      <option name="COMMAND" value="profattach-flame" />
      <option name="PARAMETERS" value="-- &quot;$CMakeCurrentProductFile$&quot;" />
      <option name="WORKING_DIRECTORY" value="$ProjectFileDir$" />
    </exec>
  </tool>
  <tool name="Profile a running process" description="Asks for a PID or name, records for 10 s and opens the flame graph" showInMainMenu="true" disabled="false" useConsole="true" synchronizeAfterRun="true">
    <exec>
      <option name="COMMAND" value="profattach-flame" />
      <option name="PARAMETERS" value="--duration 10s &quot;$Prompt$&quot;" />
      <option name="WORKING_DIRECTORY" value="$ProjectFileDir$" />
    </exec>
  </tool>
</toolSet>
