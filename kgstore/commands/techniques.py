"""`techniques`: lists the installed techniques."""

from dataclasses import asdict

import kgstore

from .base import CHOOSE, Context, Options, Result, Table, command


@command(CHOOSE, order=70)
def run_techniques(options: Options, context: Context) -> Result:
    """List the techniques, their parameters, and whether their width is fixed."""
    techniques = kgstore.techniques()
    common = [parameter for parameter in techniques[0].parameters if parameter.name in ("seed", "infer")]
    overview = {
        "technique": [technique.name for technique in techniques],
        "width": ["fixed" if technique.fixed_width else "grows" for technique in techniques],
        "summary": [technique.summary for technique in techniques],
    }
    rows = [
        (entry.name, parameter)
        for entry in techniques
        for parameter in entry.parameters
        if parameter not in common
    ]
    rows += [("every technique", parameter) for parameter in common]
    parameters = {
        "technique": [name for name, _ in rows],
        "parameter": [f"{parameter.name}={parameter.default}" for _, parameter in rows],
        "meaning": [parameter.help for _, parameter in rows],
    }
    return Result(
        tables=[Table("Techniques", overview), Table("Parameters", parameters, is_grouped=True)],
        document={"techniques": [asdict(technique) for technique in techniques]},
    )
