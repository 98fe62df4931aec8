"""What `--consistent` does to the consistency of terms and to BLEU, on development sets in document order.

python benchmarks/consistency.py --data DIR [--model NAME] [--memory]

Consistency is counted over the terms that the option holds: the share of all their occurrences, even those as a verb
or inside a compound, that have the chosen rendering.
"""

import argparse
import tempfile
import time
from pathlib import Path

from corpora import read_rows

from senmon import Request, Term, Translator, Workspace
from senmon.glossary.matching import Glossary
from senmon.glossary.verification import verify
from senmon.metrics.bootstrap import paired_bootstrap
from senmon.metrics.scoring import Scorer


def report(folder, model, workspace):
    rows = read_rows(folder / "dev.tsv")
    results, seconds = [], []
    for consistent in False, True:
        domain = folder.name if workspace else "none"
        translator = Translator(workspace, source="en", target="de", model=model, domain=domain, consistent=consistent)
        translator.translate("Close the valve.")
        started = time.process_time()
        results.append(list(translator.translate_documents([[Request(source) for source, _ in rows]])))
        seconds.append(time.process_time() - started)
    terms = {Term(use.source, use.target) for result in results[1] for use in result.held}
    held = Glossary(terms, "en", "de")
    before, after = (
        [use.met for each in own for use in verify(held.find(each.source), each.text, "de").uses] for own in results
    )
    shares = [100 * sum(uses) / len(uses) for uses in (before, after)]
    old, new = (Scorer("de").bleu([each.text for each in own], [row[1] for row in rows]) for own in results)
    change, changed = paired_bootstrap(new, old), sum(a.text != b.text for a, b in zip(*results, strict=True))
    print(
        f"{folder.name}: {len(terms)} terms, {len(after)} uses, "
        f"{changed} of {len(rows)} segments changed; consistency {shares[0]:.1f}% to {shares[1]:.1f}%; "
        f"BLEU {old.value:.2f} to {new.value:.2f} ({change.low:+.2f} to {change.high:+.2f}); "
        f"{seconds[0]:.1f} s to {seconds[1]:.1f} s"
    )
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--domains", nargs="+", default=["software-docs", "lectures"])
    parser.add_argument("--memory", action="store_true", help="Learn the domain's training pairs first.")
    arguments = parser.parse_args()
    for domain in arguments.domains:
        folder = arguments.data / "parallel/en-de" / domain
        with tempfile.TemporaryDirectory() as temporary:
            workspace = Workspace(temporary) if arguments.memory else None
            if workspace:
                workspace.add(domain, read_rows(folder / "train.tsv"), source="en", target="de")
            report(folder, arguments.model, workspace)


if __name__ == "__main__":
    main()
