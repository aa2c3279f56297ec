"""Running the units of a stack on workers, through Temporal. Only the commands that need it import temporalio."""
