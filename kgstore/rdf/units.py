"""Translates UCUM and UN/CEFACT codes, and the unit IRIs of QUDT, OM and DBpedia, into Pint units."""

import re
from functools import cache, lru_cache
from threading import Lock
from typing import Any, NamedTuple

_SI_SYMBOLS = {
    "[current]": "A",
    "[length]": "m",
    "[luminosity]": "cd",
    "[mass]": "kg",
    "[substance]": "mol",
    "[temperature]": "K",
    "[time]": "s",
}
_QUDT_DIMENSIONS = {"A": "mol", "E": "A", "L": "m", "I": "cd", "M": "kg", "H": "K", "T": "s"}
_QUDT_UNIT = re.compile(r"https?://qudt\.org/(?:[\d.]+/)?vocab/unit[/#]([\w-]+)")
_NAMED_UNIT = re.compile(
    r"https?://(?:dbpedia\.org/datatype|www\.ontology-of-units-of-measure\.org/resource/om-2)/([A-Za-z-]+)"
)
_FACTOR = re.compile(r"([^\W\d]+|%|10[*^])([-+]?\d{1,2})?")

# These tables hold only the names that Pint lacks or reads differently.
_UCUM_NAMES = {
    "Cel": "degC",
    "mo": "month",
    "wk": "week",
    "mHg": "meter_Hg",
    "%": "percent",
    "lb_av": "pound",
    "oz_av": "ounce",
    "stone_av": "stone",
    "in_i": "inch",
    "ft_i": "foot",
    "yd_i": "yard",
    "mi_i": "mile",
    "nmi_i": "nautical_mile",
    "kn_i": "knot",
    "gal_us": "gallon",
    "By": "byte",
}
_CEFACT_CODES = {
    **{"KGM": "kg", "GRM": "g", "MGM": "mg", "TNE": "t", "LBR": "lb", "ONZ": "oz"},
    **{"MTR": "m", "CMT": "cm", "MMT": "mm", "KMT": "km", "INH": "in", "FOT": "ft", "SMI": "mi"},
    **{"MTK": "m2", "FTK": "ft2", "MTQ": "m3", "LTR": "L", "MLT": "mL", "KMH": "km/h", "MTS": "m/s"},
    **{"SEC": "s", "MIN": "min", "HUR": "h", "DAY": "d", "WEE": "wk", "MON": "mo", "ANN": "a"},
    **{"CEL": "Cel", "FAH": "degF", "KEL": "K", "WTT": "W", "KWT": "kW", "KWH": "kW.h"},
}
_QUDT_NAMES = {
    **{"GM": "gram", "M": "meter", "SEC": "second", "L": "liter", "PA": "pascal", "HZ": "hertz"},
    **{"N": "newton", "J": "joule", "W": "watt", "V": "volt", "A": "ampere", "K": "kelvin"},
    **{"C": "coulomb", "S": "siemens", "T": "tesla", "H": "henry", "MO": "month", "WK": "week"},
    **{"DEG_C": "degC", "DEG_F": "degF", "M_HG": "meter_Hg", "GAL_US": "gallon", "EV": "eV"},
}
_LOCK = Lock()  # a Pint registry updates its caches on use


class Conversion(NamedTuple):
    """A value in SI base units is `value * multiplier + offset`. `dimension` names them, as in "m.s-1"."""

    multiplier: float
    offset: float
    dimension: str


@lru_cache(4096)
def parse_unit_code(code: str) -> Conversion | None:
    """Return the conversion of a UCUM code, such as "mg/dL", or of a UN/CEFACT code. None if unknown."""
    code = re.sub(r"\{[^{}]*\}|[\[\]]", "", _CEFACT_CODES.get(code, code))
    factors = []
    for operator, text in re.findall(r"([./]?)([^./]+)", code):
        if text == "1":
            continue
        if not (match := _FACTOR.fullmatch(text)):
            return None
        factors.append(
            (_UCUM_NAMES.get(match[1], match[1]), int(match[2] or 1) * (-1 if operator == "/" else 1))
        )
    return _convert_factors(factors) if factors else None


@lru_cache(4096)
def parse_unit_iri(iri: str) -> Conversion | None:
    """Return the conversion that the name of a unit implies, such as `unit:KiloM-PER-HR`. None if unknown."""
    factors = []
    sign = 1
    if (match := _QUDT_UNIT.fullmatch(iri)) and "/1.1/" not in iri:
        for part in match[1].split("-"):
            if part == "PER":
                sign = -1
            elif factor := re.fullmatch(r"([A-Z][a-z]+)?([A-Z_]+)(\d?)", part):
                name = (factor[1] or "").lower() + _QUDT_NAMES.get(factor[2], factor[2].lower())
                factors.append((name, sign * int(factor[3] or 1)))
            else:
                return None
    elif match := match or _NAMED_UNIT.fullmatch(iri):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", match[1].removesuffix("-Time")).lower()
        words = words.replace("degree_celsius", "degC").replace("degree_fahrenheit", "degF")
        for index, part in enumerate(words.split("_per_")):
            exponent = {"square": 2, "cubic": 3}.get(part.partition("_")[0], 1)
            name = part.partition("_")[2] if exponent > 1 else part
            factors.append((name, -exponent if index else exponent))
    return _convert_factors(factors) if factors else None


def parse_dimension_vector(iri: str) -> str:
    """Return the `dimension` of a QUDT dimension vector, such as `qkdv:A0E0L1I0M0H0T-1D0`."""
    exponents = re.findall(r"([AELIMHT])(-?\d+)", iri.rpartition("/")[2])
    return _format_dimension({_QUDT_DIMENSIONS[letter]: int(exponent) for letter, exponent in exponents})


def _convert_factors(factors: list[tuple[str, int]]) -> Conversion | None:
    """Convert a product of Pint unit names, each with its exponent."""
    import pint

    scale = 10.0 ** min(sum(exponent for name, exponent in factors if name.startswith("10")), 300)
    with _LOCK:
        registry = _load_registry()
        try:
            unit = registry.dimensionless
            for name, exponent in factors:
                if not name.startswith("10"):
                    unit *= registry.Unit(registry.get_name(name)) ** exponent
            zero, one, two = (registry.Quantity(value * scale, unit).to_base_units().m for value in (0, 1, 2))
        except pint.PintError, OverflowError:
            return None
        exponents = {_SI_SYMBOLS.get(name, name): exponent for name, exponent in unit.dimensionality.items()}
    if abs(two - 2 * one + zero) > 1e-9 * abs(one):  # a logarithmic unit, such as dB
        return None
    return Conversion(one - zero, zero, _format_dimension(exponents))


def _format_dimension(exponents: dict[str, float]) -> str:
    powers = sorted((symbol, exponent) for symbol, exponent in exponents.items() if exponent)
    return ".".join(symbol if exponent == 1 else f"{symbol}{exponent:g}" for symbol, exponent in powers)


@cache
def _load_registry() -> Any:
    import pint

    return pint.UnitRegistry()
