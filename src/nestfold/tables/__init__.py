"""Read tables as people save them, and write CSV that spreadsheets open safely.

A file becomes a `Sheet` (formats/), in which a `RawTable` is found (layout), whose columns get
their types (cells/) and their roles, and so become a `Table`.
"""
