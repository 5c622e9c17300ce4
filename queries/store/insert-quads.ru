# Inserts a persisted split, in the transaction that drops the previous one. kgstore fills in the quads.
INSERT DATA { $quads }
