"""Random PRISM programs, and the JANI and UMB that Storm makes of them, against Storm.

The arguments are the first seed and the one after the last.
"""

import json
import math
import sys
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import quote

import random_prism
import stormpy
import stormpy.environments
import stormpy.io
from server import serve

MOST_EXACT_STATES = 100  # rationals can take minutes past this, or on a long-run average
EXACT_SLACK = 1e-12  # 0.3 is exact for Storm, and a double here
ROUNDED_SLACK = 1e-4


def storm_values(program, text, is_exact):
    """The value of each initial state."""
    [wanted] = stormpy.parse_properties(text, program)
    if is_exact:
        model = stormpy.build_model[stormpy.Rational](program, [wanted])
        result = stormpy.model_checking(model, wanted)
    else:
        model = stormpy.build_model(program, [wanted])
        # The sound engine does not always end on a long-run average.
        engine = stormpy.Environment() if "LRA" in text else stormpy.environments.sound()
        result = stormpy.model_checking(model, wanted, environment=engine)
    values = [result[state] for state in model.initial_states]
    if "=?" not in text:
        return values
    # Storm's rationals have no infinity, and a very large number stands for it.
    return [math.inf if float(value) >= 1e11 else float(value) for value in values]


def fault_in(answer, truth, slack):
    if not answer.get("converged"):
        return answer.get("detail", answer.get("status"))
    if "holds" in answer:
        return None if answer["holds"] == all(truth) else f"holds is {answer['holds']}"
    if answer.get("initial_states", 1) != len(truth):
        return "another number of initial states"
    for key, right in ("initial_min", min(truth)), ("initial_max", max(truth)):
        got = float(answer.get(key, answer.get("start_value")))
        if got != right and not abs(got - right) <= answer["error_bound"] + slack * (1 + got):
            return f"{got}, but Storm has {right}"
    return None


def check(server, seed, folder):
    """Yields each thing checked, with its fault or None."""
    text, properties = random_prism.make(seed)
    Path(folder, "model.prism").write_text(text)
    program = stormpy.parse_prism_program(Path(folder, "model.prism"))
    program, _ = stormpy.instantiate_constants(program, "K=2", [])
    parsed = stormpy.parse_properties(";".join(properties), program)
    converted = program.to_jani(parsed, all_variables_global=seed % 2 == 0)
    stormpy.io.export_jani_to_file(Path(folder, "model.jani"), *converted)
    forms = {
        "prism": {"prism": text, "parameters": {"K": 2}, "properties": properties},
        "jani": {"jani": Path(folder, "model.jani").read_text()},
    }

    def post(path, request):
        return server.send("POST", path, json.dumps(request).encode()).json()

    whole = stormpy.build_model(program)
    for form, request in forms.items():
        summary = post("/validate", request)
        sizes = summary.get("n_states"), summary.get("n_pairs")
        agrees = sizes == (whole.nr_states, whole.nr_choices)
        yield f"{form} size", None if agrees else f"{summary}, not {whole.nr_states} states"
    stormpy.io.export_to_umb(whole, Path(folder, "model.umb"))
    umb = Path(folder, "model.umb").read_bytes()
    for number, question in enumerate(properties):
        is_exact = whole.nr_states <= MOST_EXACT_STATES and "LRA" not in question
        truth = storm_values(program, question, is_exact)
        names = {"prism": number + 1, "jani": converted[1][number].get_name()}
        for form, request in forms.items():
            answer = post(
                "/solve", {**request, "property": names[form], "at": [], "time_limit": 10}
            )
            yield (
                f"{form} {question}",
                fault_in(answer, truth, EXACT_SLACK if is_exact else ROUNDED_SLACK),
            )
        answer = server.send("POST", f"/solve?property={quote(question)}", umb).json()
        yield f"umb {question}", fault_in(answer, truth, EXACT_SLACK if is_exact else ROUNDED_SLACK)


def main():
    tally = Counter()
    with serve() as server, tempfile.TemporaryDirectory() as folder:
        for seed in range(int(sys.argv[1]), int(sys.argv[2])):
            for what, fault in check(server, seed, folder):
                tally["differ" if fault else "agree"] += 1
                if fault:
                    print(f"seed {seed}, {what}: {fault}", flush=True)
    print(f"{tally['agree']} agree, and {tally['differ']} differ")
    sys.exit(tally["differ"] > 0)


if __name__ == "__main__":
    main()
