"""`demo`: the benchmark on the bundled KG."""

import kgstore

from .base import CHOOSE, Context, Result, command
from .base.runs import RunOptions, execute_run


@command(CHOOSE, order=10)
def run_demo(options: RunOptions, context: Context) -> Result:
    """Run every technique and experiment on the bundled KG of recipes, offline."""
    settings = kgstore.Settings(source="demo", selection={"class": "Recipe"}, lengths=[10], repeats=3)
    return execute_run(settings, options, context)
