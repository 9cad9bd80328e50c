"""Reads files: `source` opens one, `dialect` and `layout` work out a text's shape, and the modules
for each format turn it into chunks of columns."""
