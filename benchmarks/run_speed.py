"""Times the demo, and the default benchmark on MUTAG."""

from measure import get_data_path, run_python

RUNS = {
    "kgstore demo": (["demo"], 60),
    "The default benchmark on MUTAG": (
        ["benchmark", get_data_path("mutag.nt.gz"), "--class", "Compound"],
        180,
    ),
}

if __name__ == "__main__":
    for name, (arguments, target) in RUNS.items():
        result = run_python("-m", "kgstore", *arguments)
        assert result.exit_code == 0, result.output
        verdict = "met" if result.wall <= target else "MISSED"
        print(f"{name}: {result.wall:.0f} s (target {target}: {verdict})", flush=True)
