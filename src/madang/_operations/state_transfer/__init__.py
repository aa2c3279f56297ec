"""`state mv -to`: moving objects between the states of two roots, and finishing a move that was cut short."""
