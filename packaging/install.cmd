@echo off
rem Lets the bundle in this folder open .fewshot files, for the current user. Untested.
set "KEY=HKCU\Software\Classes"
reg add "%KEY%\.fewshot" /ve /d FewShotStudio.Project /f
reg add "%KEY%\FewShotStudio.Project" /ve /d "Few-Shot Studio project" /f
reg add "%KEY%\FewShotStudio.Project\DefaultIcon" /ve /d "%~dp0Few-Shot Studio.exe" /f
reg add "%KEY%\FewShotStudio.Project\shell\open\command" /ve /d "\"%~dp0Few-Shot Studio.exe\" \"%%1\"" /f
