"""The one place where cells become features, for files and frames alike.

What a model knows of its columns:

    options              what the user has said of them
    schema               the Schema: the columns' kinds and `features`, on top of the next two
    names                the columns by name, under any spelling
    slots                the numbers that their values have
    vocabulary           the values of one counted feature
    kinds/               how each kind of column is recognised, read, described and written
    transform            the map that evens out a skewed number; `transform_selection` chooses it
    conventions          finding codes such as 99, and columns that wrap around
    vectors              a column of vectors' store, and the axes on which the tree sees them
    distributions        what some rows hold in one feature

The way of a table, as columns of raw cells from `cobweb.tables`:

    inference            gives each column its kind, which reads the cells in their `context`
    survey               finds the new columns that are to be left out
    spellings            matches a cell with a known value that is spelled otherwise
    encode               makes the engine's arrays; `encode_row` has the fast paths for dicts
    write_back           the way back, from predictions to cells
"""
