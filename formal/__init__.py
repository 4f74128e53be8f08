"""Proofs of the shell's parts against any legal bus partner. ``make prove`` runs them."""
