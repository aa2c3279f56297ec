"""The versions of the database. A released migration is never changed: add another under versions/."""
