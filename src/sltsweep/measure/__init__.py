"""From replicates to numbers: which work a cell needs, when to stop, what to trust."""
