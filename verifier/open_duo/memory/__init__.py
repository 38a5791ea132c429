"""Memory files on disk: where they are, what a store says of them, and putting them back. No host is known here."""
