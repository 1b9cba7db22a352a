"""Making changes in the user's own file, as edits of its text that leave all else as it is.

`export.turtle` alone says which statements a change means. `patch` fits those to the file's
triples, `descriptions` nests them, and a module for each syntax splices them into the text.
"""
