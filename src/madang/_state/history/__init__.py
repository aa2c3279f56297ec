"""Who changed a state, and its earlier versions. Nothing here is imported until a state is written."""
