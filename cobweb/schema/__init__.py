"""The one place where cells become features, for files and frames alike.

A table passes through these in order:

frames    any table as named columns of raw `cells`
reading   each column's kind, and its cells as that kind reads them in their `context`
encoding  the engine's arrays; `plain_rows` is a short cut to them

They rest on `options`, `columns` (the saved Schema), `kinds/`, `spelling/` and `values`.
`survey` finds the columns to leave out, by the signs in `identifiers` and `personal`.
`filling` is the way back, from guesses to cells.
"""
