"""Parses WKT and GeoJSON literals as positions in metres."""

import json
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats, Ints

EARTH_RADIUS = 6_371_000
MAX_COORDINATE = 1e12
_DATATYPE_SUFFIXES = ("#wktLiteral>", "#geoJSONLiteral>", "/virtrdf#Geometry>")
_LONGITUDE_FIRST_PATTERN = r"^$|CRS84h?$"
_LATITUDE_FIRST_PATTERN = r"EPSG.*[/:](4326|4258|4269|4979)$"


@dataclass(frozen=True)
class Positions:
    """The centroid of each valid geometry.

    term: its index among the parsed terms.
    xyz: Earth-centred coordinates, or the planar coordinates of another reference system with z = 0.
    reference_system: the IRI of that other system, or "".
    """

    term: Ints
    xyz: Floats
    reference_system: list[str]


def flag_geometries(terms: pl.Series) -> Bools:
    """Return for each of `terms`, in N-Triples syntax, whether it is a geometry literal."""
    has_datatype = np.any([terms.str.ends_with(suffix).to_numpy() for suffix in _DATATYPE_SUFFIXES], axis=0)
    return has_datatype & terms.str.starts_with('"').to_numpy()


def parse_positions(terms: pl.Series) -> Positions | None:
    """Parse the geometry literals among `terms`. Return None if there are none."""
    term_ids = np.flatnonzero(flag_geometries(terms))
    if not len(term_ids):
        return None
    import shapely

    # The escapes of canonical N-Triples are a subset of those of JSON.
    texts = pl.Series([json.loads(term.rpartition("^^")[0], strict=False) for term in terms.gather(term_ids)])
    parts = texts.str.extract_groups(r"(?s)^\s*(?:<(?<system>[^>]*)>|SRID=(?<srid>\d+);)?\s*(?<body>.*)$")
    system = pl.coalesce("system", pl.col("srid").replace("4326", ""), pl.lit(""))
    systems, bodies = parts.struct.unnest().select(system, "body")
    is_json = bodies.str.starts_with("{").to_numpy()
    geometries = np.full(len(texts), None)
    with np.errstate(invalid="ignore", over="ignore"):
        geometries[is_json] = shapely.from_geojson(bodies.to_numpy()[is_json], on_invalid="ignore")
        geometries[~is_json] = shapely.from_wkt(
            _drop_curves(bodies).to_numpy()[~is_json], on_invalid="ignore"
        )
        x, y = shapely.bounds(shapely.centroid(geometries))[:, :2].T

    is_valid = (np.abs(x) < MAX_COORDINATE) & (np.abs(y) < MAX_COORDINATE)
    x = x[is_valid]
    y = y[is_valid]
    systems = systems.filter(is_valid)
    is_swapped = systems.str.contains(_LATITUDE_FIRST_PATTERN).to_numpy()
    is_geographic = is_swapped | systems.str.contains(_LONGITUDE_FIRST_PATTERN).to_numpy()
    # Projected coordinates often omit their reference system.
    is_geographic &= (np.abs(x) <= 360) & (np.abs(y) <= 360)
    longitude, latitude = np.radians(np.where(is_swapped, [y, x], [x, y]))
    on_sphere = [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    xyz = np.where(is_geographic, EARTH_RADIUS * np.array(on_sphere), [x, y, np.zeros(len(x))]).T
    return Positions(term_ids[is_valid], xyz, np.where(is_geographic, "", systems.to_numpy()).tolist())


def _drop_curves(texts: pl.Series) -> pl.Series:
    """Clear the texts that Shapely raises on even with `on_invalid="ignore"`."""
    return texts.set(texts.str.contains("(?i)CIRCULAR|CURVE|SURFACE"), "")
