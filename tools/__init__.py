"""Scripts for working on pisnap. They are not part of the package."""
