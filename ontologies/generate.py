"""Writes the demo's recipes and their labels: `python -m kgstore.ontologies.generate OUTPUT_DIRECTORY`."""

import random
import sys
from datetime import date, timedelta
from pathlib import Path

SEED = 0
RECIPE_COUNT = 60

# The typical classes of each dish: foods, then steps.
DISHES = {
    "soup": (
        "Carrot Potato Onion Garlic Tomato Chicken Beef Rice Pepper Cream",
        "Chopping Boiling Simmering Stirring Frying",
    ),
    "salad": (
        "Lettuce Rocket Arugula Spinach Tomato Beetroot Feta Lemon Basil Cilantro",
        "Slicing Chopping Tossing Grilling Grating",
    ),
    "cake": (
        "Flour Oats Butter Egg Ricotta Orange Strawberry Blueberry Cinnamon Carrot",
        "Whisking Stirring Baking Grating Slicing",
    ),
}
TOOLS = {
    "Knife": "Chopping Slicing Grating",
    "Spoon": "Stirring",
    "Bowl": "Whisking Tossing",
    "Pot": "Boiling Simmering",
}
CELSIUS = {"Boiling": 100, "Simmering": 90, "Baking": 180, "Frying": 170, "Grilling": 230}
HEADER = """# Made-up recipes, written by generate.py.

@prefix : <https://example.org/kitchen#> .
@prefix r: <https://example.org/recipe/> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


def generate_recipe(name: str, dish: str, rng: random.Random) -> list[str]:
    def sample_class(index: int) -> str:
        # Sampling from other dishes keeps the labels from being trivial to predict.
        source_dish = dish if rng.random() < 0.35 else rng.choice(list(DISHES))
        return rng.choice(DISHES[source_dish][index].split())

    # One recipe in five has enough individuals for a series of length 100.
    step_count = rng.randint(50, 56) if rng.random() < 0.2 else rng.randint(6, 18)
    written_on = date(2015, 1, 1) + timedelta(days=rng.randrange(3650))
    lines = [f'\nr:{name} a :Recipe ; :servings {step_count // 2} ; :writtenOn "{written_on}"^^xsd:date .']
    tools = set()
    for number in range(1, step_count + 1):
        food = f"r:{name}-food{number}"
        step = f"r:{name}-step{number}"
        action = sample_class(1)
        role = "hasMainIngredient" if number < 3 else rng.choice(["hasIngredient"] * 4 + ["hasGarnish"])
        tool = next((tool for tool, actions in TOOLS.items() if action in actions), "Pan")
        facts = [
            f"a :{action}",
            f":usesFood {food}",
            f":usesTool r:{name}-{tool.lower()}",
            f":minutes {rng.randint(1, 30)}",
        ]
        facts += [f":celsius {CELSIUS[action]}"] if action in CELSIUS else []
        facts += [f":directlyAfter r:{name}-step{number - 1}"] if number > 1 else []
        lines.append(f"r:{name} :{role} {food} ; :hasStep {step} .")
        lines.append(f"{food} a :{sample_class(0)} ; :grams {5 * rng.randint(1, 80)} .")
        lines.append(f"{step} {' ; '.join(facts)} .")
        tools.add(tool)
    for tool in sorted(tools):
        lines.append(f"r:{name} :usesTool r:{name}-{tool.lower()} . r:{name}-{tool.lower()} a :{tool} .")
    return lines


def write_demo(output_directory: Path) -> None:
    rng = random.Random(SEED)
    lines = [HEADER.rstrip()]
    labels = ["recipe\tlabel"]
    for number in range(RECIPE_COUNT):
        name = f"recipe{number + 1:02}"
        dish = list(DISHES)[number % len(DISHES)]
        lines += generate_recipe(name, dish, rng)
        labels.append(f"https://example.org/recipe/{name}\t{dish}")
    (output_directory / "recipes.ttl").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (output_directory / "labels.tsv").write_text("\n".join(labels) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_demo(Path(sys.argv[1]))
