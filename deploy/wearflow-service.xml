<!-- wearflow as a Windows service, for the wrapper WinSW 2. See docs/machines.md.
     This file and WinSW, renamed to wearflow-service.exe, lie beside wearflow.toml and the folder .venv. -->
<service>
  <id>wearflow</id>
  <name>wearflow</name>
  <description>Tool-wear monitor</description>
  <executable>%BASE%\.venv\Scripts\python.exe</executable>
  <arguments>-P -m wearflow_app up --no-browser</arguments>
  <workingdirectory>%BASE%</workingdirectory>
  <env name="NUMBA_CACHE_DIR" value="%BASE%\cache"/>
  <env name="WEARFLOW_LOG_FORMAT" value="text"/>
  <env name="PYTHONUTF8" value="1"/>
  <serviceaccount>
    <domain>NT AUTHORITY</domain>
    <user>LocalService</user>
  </serviceaccount>
  <!-- Ctrl-C goes to `up` first, which gives its workers 20 s to save their state. -->
  <stopparentprocessfirst>true</stopparentprocessfirst>
  <stoptimeout>40 sec</stoptimeout>
  <onfailure action="restart" delay="10 sec"/>
  <log mode="roll-by-size"/>
</service>
