"""What the window's workers run: functions of (project, progress, …), with no Qt."""
