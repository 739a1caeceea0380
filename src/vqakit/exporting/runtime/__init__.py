"""What answers with exported files. `bundle.py` copies it, and all it uses, into the export."""
