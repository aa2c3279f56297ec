"""What every route uses: who is calling and whether they may, limits, errors, and the pages' templates."""
