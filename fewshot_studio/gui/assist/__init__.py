"""Groups, progress, likely mistakes and the audit."""
