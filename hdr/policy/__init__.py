"""Policy files and decision records become one compiled policy."""
