"""Tables as people save them: CSV, TSV and Excel, to rows of numbers, text and gaps."""
