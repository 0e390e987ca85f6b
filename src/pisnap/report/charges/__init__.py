"""`pisnap reconcile`: which exports to compare, the result, and the causes of its gaps."""
