"""File input and output, except RDF parsing: tables, workbooks, archives and atomic writes."""
