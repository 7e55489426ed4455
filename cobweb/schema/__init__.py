"""The one place where cells become features, for files and frames alike.

A table passes through these in order:

frames    any table as named columns of raw `cells`, by `libraries`, `sparse` and `opening`
reading   each column's kind, and its cells as that kind reads them in their `context`
encoding  the engine's arrays; `plain_rows` and `usual_rows` are short cuts to them

They rest on `options`, `columns` (the Schema, with its `features`, and `saved`),
`kinds/`, `spelling/` and `values`.
`survey` finds the columns to leave out, by the signs in `identifiers` and `personal`.
`shaping` chooses the `shapes` that even out numbers. `common_words` limits what text stores.
`filling` is the way back, from guesses to cells.
"""
