"""What the commands print, as plain data: one file a command, each working on one `Problem`."""
