"""Reads Oxigraph stores, on disk or in memory."""
